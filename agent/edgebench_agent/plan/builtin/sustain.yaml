# Ten minutes of full load: what is left of the first seconds' speed once power and heat settle.
benchmarks:
  - {workload: matmul, dtype: fp16, size: 4096, sustain: 5m, device: gpus}
  - {workload: matmul, dtype: fp32, size: 2048, sustain: 5m}
