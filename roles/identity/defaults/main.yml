---
identity_enabled:
identity_users: {}
identity_groups: {}
identity_admins: []
identity_admin_group: hpc-admin
identity_sudo_rules: ["ALL=(ALL:ALL) ALL"]
identity_ignore: []
identity_make_homes: true
identity_ldap_uri:
identity_ldap_base:
identity_ldap_bind_dn:
identity_ldap_password:
identity_ldap_ca_file:
identity_ad_domain:
identity_ad_servers: []
identity_ad_id_mapping: true
identity_ad_join_user:
identity_ad_join_password:
identity_ad_ou:
identity_ad_keytab_file:
identity_probe_user:
identity_sssd_settings: {}
