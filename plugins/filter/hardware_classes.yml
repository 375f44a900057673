---
DOCUMENTATION:
  name: hardware_classes
  short_description: Sort a fleet into classes of nodes that can stand for each other
  version_added: 0.1.0
  description:
    - >-
      A class shares its pool, CPU model, installed memory, accelerators, NVSwitches and NICs.
      Firmware, drivers, addresses and small differences in memory do not split one.
    - >-
      A class's name depends on that class alone, and is valid as an Ansible group, a Slurm feature
      and a Kubernetes label.
  options:
    _input:
      description: >-
        The fleet, as C({host: {hardware: record, pool: name}}). A record is the fact that
        M(motley.cluster.hardware_facts) sets, or part of one. An entry may also have
        C(driver_version), C(domains), C(scheduler) and C(taken).
      type: dict
      required: true

EXAMPLES: |
  - name: List the classes
    ansible.builtin.debug:
      msg: "{{ fleet | motley.cluster.hardware_classes | list }}"

RETURN:
  _value:
    description:
      - >-
        By class name, C(hosts), C(pool), C(arch), C(cpu_model), C(threads), C(memory_mib),
        C(accelerators), C(nvswitches), C(nics) and C(firmware_sets). Where hosts differ, a size is
        the smallest.
    type: dict
