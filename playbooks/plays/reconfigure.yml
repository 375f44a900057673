---
# The play behind accept and retire, once they have changed what the ledger says of some nodes.
- name: Write Slurm's configuration again
  hosts: "{{ '~slurm_(controller|database|compute|login)$' if groups.slurm_controller | default([]) else '!all' }}"
  gather_facts: false
  become: true
  tasks:
    - name: Stop if there is no need
      ansible.builtin.meta: end_play
      when: not __motley_reconfigure | bool

    - name: Leave out the hosts that are gone, or have yet to come
      ansible.builtin.meta: end_host
      when: inventory_hostname in __motley_outsiders

    - name: Configure Slurm
      ansible.builtin.include_role:
        name: motley.cluster.slurm

    - name: Keep the diskless nodes' configuration
      ansible.builtin.import_role:
        name: motley.cluster.node_agent
        tasks_from: apply
