---
- name: Build the images, and serve them
  ansible.builtin.import_playbook: motley.cluster.image

- name: Turn the diskless node on
  ansible.builtin.import_playbook: motley.cluster.power
  vars:
    motley_hosts: net1
    power_state: "on"

- name: Wait until it has booted
  hosts: diskless
  gather_facts: false
  tasks:
    - name: Log in
      ansible.builtin.wait_for_connection:
        timeout: 900
        sleep: 5

- name: Configure the cluster
  ansible.builtin.import_playbook: motley.cluster.site
