apiVersion: 1
providers:
  - name: edgebench
    folder: edgebench
    type: file
    options:
      path: $EDGEBENCH_DASHBOARDS
