defaults: {budget: 500ms}
benchmarks:
  - workload: python
    file: model.py
    args: {batch: [1, 8]}
  - workload: command
    name: compress
    run: gzip -$LEVEL < model.py | wc -c
    files: [model.py]
    env: {LEVEL: [1, 9]}
    figures: {compressed_bytes: '(\d+)'}
