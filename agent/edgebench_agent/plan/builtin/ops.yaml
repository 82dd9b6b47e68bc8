# Single operations on few and on many elements. The copies give the bandwidth to judge them by.
defaults: {budget: 300ms}
benchmarks:
  - {workload: memory, direction: device}
  - {workload: memory, direction: [to_device, to_host], device: gpus}
  - workload: ops
    elements: [10k, 16M]
    op: [add, sub, mul, div, neg, abs, sqrt, exp, log, fma,
         relu, relu_backward, sigmoid, sigmoid_backward, tanh, tanh_backward,
         gelu, gelu_backward, silu, silu_backward, sin, cos, sum, mean, max, min]
  - {workload: ops, op: [fourier_features, positional_encoding], elements: [10k, 1M]}
