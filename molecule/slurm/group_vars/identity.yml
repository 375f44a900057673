---
# ada and her group are in files/directory.sh. Debian testing has no SSSD, so there they are listed.
lab_sssd: "{{ lookup('ansible.builtin.env', 'MOTLEY_LAB_SUITE') != 'testing' }}"
lab_users:
  grace: {uid: 3001, comment: Grace Hopper}
  alan: 3002
lab_password: 'it''s a "lab" #pass; word\1'

identity_ldap_uri: "{{ 'ldap://outside' if lab_sssd else '' }}"
identity_ldap_base: "{{ 'dc=lab' if lab_sssd else '' }}"
identity_ldap_bind_dn: "{{ 'cn=reader,dc=lab' if lab_sssd else '' }}"
identity_ldap_password: "{{ lab_password if lab_sssd else '' }}"
identity_ldap_ca_file: "{{ inventory_dir ~ '/group_vars/ldap-ca.pem' if lab_sssd else '' }}"
identity_groups: "{{ {} if lab_sssd else {'research': 20000} }}"
identity_users: "{{ lab_users | combine({} if lab_sssd else {'ada': {'uid': 20001, 'gid': 20000}}) }}"
identity_admins: [alan]
identity_sudo_rules: ["ALL=(root) NOPASSWD: /usr/bin/whoami"]
