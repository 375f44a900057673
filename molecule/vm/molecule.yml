---
prerun: false
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=/var/lib/motley-lab/molecule-vm/inventory
  playbooks:
    destroy: ../shared/destroy.yml
    side_effect: side_effect.yml
scenario:
  test_sequence: [create, verify, side_effect, verify fresh, converge, verify kernel, destroy]
verifier:
  name: testinfra
