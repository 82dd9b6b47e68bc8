# The plans matmul, pinn and ops, and a minute of sustained load.
benchmarks:
  - {workload: matmul, dtype: [fp64, fp32, fp32-default, tf32, fp16, bf16, fp8, int8], size: [256, 1024], timeout: 1m}
  - {workload: matmul, dtype: [fp64, fp32, fp32-default, tf32, fp16, bf16, fp8, int8], size: 4096, device: gpus}
  - {workload: matmul, dtype: fp32, size: best}
  - {workload: matmul, dtype: [tf32, fp16, int8], size: best, device: gpus}

  - &ladder
    workload: pinn
    budget: 1s
    variant: [standard, cached, workspace, optimized]
    phase: forward
    points: [200, 1000, 10k, 100k]
  - {<<: *ladder, phase: step, points: [200, 1000, 10k]}
  - {<<: *ladder, phase: [train, solve], points: 200}
  - {<<: *ladder, phase: step, points: 200, variant: compiled, timeout: 10m}

  - {workload: memory, direction: device, budget: 300ms}
  - {workload: memory, direction: [to_device, to_host], budget: 300ms, device: gpus}
  - workload: ops
    budget: 300ms
    elements: [10k, 16M]
    op: [add, sub, mul, div, neg, abs, sqrt, exp, log, fma,
         relu, relu_backward, sigmoid, sigmoid_backward, tanh, tanh_backward,
         gelu, gelu_backward, silu, silu_backward, sin, cos, sum, mean, max, min]
  - {workload: ops, op: [fourier_features, positional_encoding], elements: [10k, 1M], budget: 300ms}

  - {workload: matmul, dtype: fp32, size: 2048, sustain: 1m}
