# The ladder: what each way of writing the same network gains.
defaults:
  budget: 1s
  variant: [standard, cached, workspace, optimized]
benchmarks:
  - {workload: pinn, phase: forward, points: [200, 1000, 10k, 100k]}
  - {workload: pinn, phase: step, points: [200, 1000, 10k]}
  - {workload: pinn, phase: [train, solve], points: 200}
  - {workload: pinn, phase: step, points: 200, variant: compiled, timeout: 10m}
