---
- name: Scan the fabric for topology.conf
  motley.cluster.fabric_scan:
    adapter: "{{ slurm_ibnetdiscover_adapter | default(omit, true) }}"
  delegate_to: "{{ slurm_ibnetdiscover_host | default(inventory_hostname, true) }}"
  run_once: true
  when: slurm_ibnetdiscover_host | default(none) in groups['all']
  ignore_unreachable: true
  # Without this too, a run_once task that meets a dead host ends the play.
  ignore_errors: true
  register: __slurm_fabric

- name: Check that Slurm's configuration can change safely
  motley.cluster.slurm_config:
  delegate_to: "{{ __discovery_layout.state_host }}"
  run_once: true
