defaults:
  labels: {site: lab}
groups:
  jetson: {env: {OMP_NUM_THREADS: 4}}
hosts:
  orin-1: {address: nvidia@10.0.0.5, groups: [jetson]}
  orin-2: {groups: [jetson], worker: docker run --rm -i --runtime nvidia my-torch-image python3}
  my-laptop:
