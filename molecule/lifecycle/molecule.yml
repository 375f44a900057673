---
prerun: false
ansible:
  playbooks:
    destroy: ../shared/destroy.yml
scenario:
  # Each test file starts a lab of its own.
  test_sequence: [verify, destroy]
verifier:
  name: testinfra
