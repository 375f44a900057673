---
prerun: false
ansible:
  playbooks:
    destroy: ../shared/destroy.yml
scenario:
  # The tests start their own lab, since it needs Samba and SSSD.
  test_sequence: [verify, destroy]
verifier:
  name: testinfra
