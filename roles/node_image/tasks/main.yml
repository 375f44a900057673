---
- name: Check the inventory
  ansible.builtin.import_role:
    name: motley.cluster.discovery
    tasks_from: layout

- name: Build and record the images, and prune old ones
  motley.cluster.node_image:
  delegate_to: "{{ __discovery_layout.state_host }}"
  run_once: true
  register: __node_image_result

- name: Show the images
  ansible.builtin.debug:
    msg: "{{ __node_image_result.lines }}"
  run_once: true

- name: Report the images
  ansible.builtin.set_stats:
    data:
      motley_images: "{{ __node_image_result.images }}"
    aggregate: false
  run_once: true
