---
- name: Install through the agent's own installer, as 'edgebench deploy' does
  vars:
    edgebench_agent_files:
      agent.pyz: "{{ edgebench_agent_bundle }}"
      token-file: "{{ edgebench_agent_token_file }}"
      tls-cert: "{{ edgebench_agent_tls_cert }}"
      tls-key: "{{ edgebench_agent_tls_key }}"
    edgebench_agent_given: "{{ edgebench_agent_files | dict2items | selectattr('value') | list }}"
    edgebench_agent_secrets: "{{ edgebench_agent_given | map(attribute='key') | reject('eq', 'agent.pyz') | list }}"
    edgebench_agent_install: >-
      {{ ['install', '--listen', edgebench_agent_listen, '--system' if edgebench_agent_system | bool else '--user']
         + edgebench_agent_secrets | map('regex_replace', '^(.+)$', '--\1=\1') | list }}
  when: not ansible_check_mode
  block:
    - name: Make a private folder
      ansible.builtin.tempfile:
        state: directory
      register: edgebench_agent_folder
      changed_when: false

    - name: Copy the agent and its secrets
      ansible.builtin.copy:
        src: "{{ item.value }}"
        dest: "{{ edgebench_agent_folder.path }}/{{ item.key }}"
        mode: "0600"
      loop: "{{ edgebench_agent_given }}"
      diff: false
      changed_when: false

    - name: Install, upgrade or remove
      ansible.builtin.command:
        argv: >-
          {{ [edgebench_agent_python, 'agent.pyz']
             + (['uninstall'] if edgebench_agent_state == 'absent' else edgebench_agent_install)
             + ['--format', 'json'] }}
        chdir: "{{ edgebench_agent_folder.path }}"
      environment: "{{ edgebench_env | default({}) }}"
      register: edgebench_agent_outcome
      changed_when:
        - edgebench_agent_outcome.rc == 0
        - (edgebench_agent_outcome.stdout | from_json).state in ['installed', 'updated', 'removed']

    - name: Say what is left to do
      ansible.builtin.debug:
        msg: "{{ (edgebench_agent_outcome.stdout | from_json).notes }}"
      when: (edgebench_agent_outcome.stdout | from_json).notes | length > 0
  always:
    - name: Remove the folder
      ansible.builtin.file:
        path: "{{ edgebench_agent_folder.path }}"
        state: absent
      when: edgebench_agent_folder.path is defined
      changed_when: false
