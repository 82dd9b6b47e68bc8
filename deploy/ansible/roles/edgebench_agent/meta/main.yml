---
galaxy_info:
  author: edgebench
  namespace: edgebench
  description: The edgebench agent on PATH, and its exporter as a service
  license: MIT
  min_ansible_version: "2.15"
dependencies: []
