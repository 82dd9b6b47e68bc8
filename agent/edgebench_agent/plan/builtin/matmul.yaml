# Every precision at growing sizes, then the best that each can reach.
benchmarks:
  - {workload: matmul, dtype: [fp64, fp32, fp32-default, tf32, fp16, bf16, fp8, int8], size: [256, 1024], timeout: 1m}
  - {workload: matmul, dtype: [fp64, fp32, fp32-default, tf32, fp16, bf16, fp8, int8], size: 4096, device: gpus}
  - {workload: matmul, dtype: fp32, size: best}
  - {workload: matmul, dtype: [tf32, fp16, int8], size: best, device: gpus}
