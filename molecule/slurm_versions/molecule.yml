---
prerun: false
ansible:
  playbooks:
    destroy: ../shared/destroy.yml
scenario:
  # The tests start their own labs, which are also offered the packages of a later Debian.
  test_sequence: [verify, destroy]
verifier:
  name: testinfra
