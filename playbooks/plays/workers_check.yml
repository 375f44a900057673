---
# Apart from workers.yml, so that bad input here stops `site` before it changes Slurm's hosts.
- name: Check the Kubernetes workers
  hosts: >-
    {{ 'kubernetes_worker' if groups.kubernetes_worker | default([]) and __motley_recovering is undefined
       else '!all' }}
  gather_facts: false
  become: true
  vars:
    __motley_joins: true
  tasks:
    - name: Survey the workers
      ansible.builtin.import_role:
        name: motley.cluster.discovery
        tasks_from: workers

    - name: Check the hosts' settings
      motley.cluster.host_checks:
        workers: true
      run_once: true
      register: __motley_hosts_checked

    - name: Check the releases
      ansible.builtin.import_role:
        name: motley.cluster.release
        tasks_from: check

    - name: Leave retired nodes alone
      ansible.builtin.meta: end_host
      when: inventory_hostname in __release_plan.retired

    - name: Check the kubelets
      ansible.builtin.import_role:
        name: motley.cluster.kubelet
        tasks_from: check
