---
# ada and the group research are in the directory: see files/directory.sh.
identity_ldap_uri: ldap://outside
identity_ldap_base: dc=lab
identity_ldap_bind_dn: cn=reader,dc=lab
identity_ldap_password: 'it''s a "lab" #pass; word\1'
identity_ldap_ca_file: "{{ inventory_dir }}/group_vars/ldap-ca.pem"
identity_users:
  grace: {uid: 3001, comment: Grace Hopper}
  alan: 3002
identity_admins: [alan]
identity_sudo_rules: ["ALL=(root) NOPASSWD: /usr/bin/scontrol"]
