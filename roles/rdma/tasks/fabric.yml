---
- name: Install and set up RDMA
  motley.cluster.rdma:
    wanted: "{{ __discovery_result.survey.rdma.wanted }}"
    hardware: "{{ __discovery_result.survey.hardware }}"
    mirrors: "{{ motley_mirrors | default(omit) }}"
    proxy: "{{ motley_proxy | default(omit) }}"
    fence: "{{ __motley_fence | default(omit) }}"
  when: __discovery_result.survey.rdma.changes

- name: Set up IPoIB
  motley.cluster.network:
    owner: rdma
    interfaces: "{{ __discovery_result.survey.rdma.wanted.interfaces }}"
    fence: "{{ __motley_fence | default(omit) }}"
  when:
    - __discovery_result.survey.rdma.ipoib
    - not (ansible_check_mode and __discovery_result.survey.rdma.ipoib_unseen)

# Another host may just have started the subnet manager that this one's ports wait for.
- name: Read the ports again
  motley.cluster.rdma_probe:
    step: look
    hardware: "{{ __discovery_result.survey.hardware }}"
  when:
    - __discovery_result.survey.rdma.proves and not ansible_check_mode
    - __discovery_result.survey.rdma.changes or __discovery_result.survey.rdma.waits
  register: __rdma_ports

- name: Judge the ports, and pair the hosts
  motley.cluster.rdma_gate:
  run_once: true
  register: __rdma_plan

# The verdict judges these two, so that a host that fails here still has its servers ended.
- name: Start perftest's servers
  motley.cluster.rdma_probe:
    step: serve
    tests: "{{ __rdma_plan.serve[inventory_hostname] }}"
    lifetime: "{{ 900 + 10 * __rdma_plan.serve | length }}"
  when: inventory_hostname in __rdma_plan.serve
  failed_when: false
  register: __rdma_served

- name: Measure between the pairs
  motley.cluster.rdma_probe:
    step: call
    tests: "{{ __rdma_plan.call[inventory_hostname] }}"
  when: inventory_hostname in __rdma_plan.call
  failed_when: false
  register: __rdma_called

- name: Judge the figures
  motley.cluster.rdma_gate:
    plan: "{{ __rdma_plan }}"
  run_once: true
  register: __rdma_verdict

- name: End the servers, and note the verdict
  motley.cluster.rdma_probe:
    step: finish
    passed: "{{ inventory_hostname in __rdma_verdict.passed }}"
  when: inventory_hostname in __rdma_plan.serve or inventory_hostname in __rdma_plan.call

- name: Show the figures
  ansible.builtin.debug:
    msg: "{{ __rdma_verdict.figures }}"
  when: __rdma_verdict.figures | length > 0
  run_once: true

- name: Stop the hosts whose RDMA is at fault
  ansible.builtin.fail:
    msg: "{{ inventory_hostname }}: {{ __rdma_verdict.faults[inventory_hostname] | join(' ') }}"
  when: inventory_hostname in __rdma_verdict.faults

- name: Prove IPoIB's MTU
  motley.cluster.network_proof:
    owner: rdma
    interfaces: "{{ __discovery_result.survey.rdma.wanted.interfaces }}"
  when: __discovery_result.survey.rdma.wanted.interfaces | length > 0
