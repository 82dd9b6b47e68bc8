---
# On the controller, from 'edgebench bundle -o FILE'.
edgebench_agent_bundle: edgebench-agent.pyz
# Python 3.8 or later on the host.
edgebench_agent_python: "{{ edgebench_python | default('python3') }}"
edgebench_agent_listen: 127.0.0.1:19400
# A system service needs sudo without a password. Either kind runs as the SSH user.
edgebench_agent_system: false
# Files on the controller.
edgebench_agent_token_file: ""
edgebench_agent_tls_cert: ""
edgebench_agent_tls_key: ""
# present or absent.
edgebench_agent_state: present
