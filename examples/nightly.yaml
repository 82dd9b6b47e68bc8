name: nightly
defaults: {device: auto, budget: 2s, timeout: 5m}
sample_interval: 100ms
benchmarks:
  - workload: matmul
    dtype: [fp32, tf32, fp16]
    size: [1024, 4096, 512x4096x1024]
  - {workload: matmul, dtype: fp16, size: 4096, sustain: 10m}
  - workload: pinn
    phase: [forward, step]
    variant: [standard, optimized]
    points: [200, 1000]
  - {workload: ops, op: [gelu, sum], elements: 1M}
  - {workload: memory, direction: [device, to_device, to_host]}
