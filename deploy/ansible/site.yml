---
- name: Install the edgebench agent and its exporter
  hosts: all
  gather_facts: false
  roles:
    - edgebench_agent
