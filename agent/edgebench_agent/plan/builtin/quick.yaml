# A first look, in under half a minute on two cores.
defaults: {budget: 500ms}
benchmarks:
  - {workload: matmul, dtype: [fp32, fp32-default], size: 1024}
  - {workload: matmul, dtype: [fp32, tf32, fp16], size: 4096, device: gpus}
  - {workload: pinn, phase: [forward, step], points: [200, 1000], variant: [standard, optimized]}
