---
prerun: false
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=/var/lib/motley-lab/molecule-diskless/inventory
        - --forks=10
  playbooks:
    destroy: ../shared/destroy.yml
scenario:
  test_sequence: [create, verify fresh, converge, verify journey, verify, destroy]
verifier:
  name: testinfra
