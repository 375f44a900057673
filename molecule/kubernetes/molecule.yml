---
prerun: false
ansible:
  playbooks:
    destroy: ../shared/destroy.yml
scenario:
  # Each half starts a lab of its own: light nodes first, and then one virtual machine.
  test_sequence: [verify, verify worker, destroy]
verifier:
  name: testinfra
