---
argument_specs:
  main:
    short_description: Give every host the same users and groups
    description:
      - Accounts come from a list, and from LDAP or Active Directory through SSSD.
      - A mismatch stops the run before any change. Nothing is renumbered or deleted.
    # With no_log, ansible-core 2.15 refuses a !vault value. A raw one is never printed.
    options:
      identity_enabled:
        description: On once users, groups, administrators or a directory are named, or the role is used alone.
        type: raw
      identity_users:
        description: By name, a uid, or C(uid) with any of C(gid), C(group), C(groups), C(comment), C(home), C(shell), C(system) and C(ssh_keys).
        type: raw
        default: {}
      identity_groups:
        description: By name, a gid, or C(gid) and C(members).
        type: raw
        default: {}
      identity_admins:
        description: Users to put in the administrators' group.
        type: raw
        default: []
      identity_admin_group:
        description: The group that gets the sudo rules.
        type: raw
        default: hpc-admin
      identity_sudo_rules:
        description: Lines of sudoers, each without the group's name in front.
        type: raw
        default: ["ALL=(ALL:ALL) ALL"]
      identity_ignore:
        description: Names of users and groups whose numbers may differ.
        type: raw
        default: []
      identity_make_homes:
        description: Make the listed users' homes, and those of the directory's users when they log in.
        type: raw
        default: true
      identity_ldap_uri:
        description: One or more of V(ldaps://HOST) and V(ldap://HOST), which must offer StartTLS.
        type: raw
      identity_ldap_base:
        description: The search base.
        type: raw
      identity_ldap_bind_dn:
        description: Whom to bind as. Without it, searches are anonymous.
        type: raw
      identity_ldap_password:
        description: That account's password, from a vault.
        type: raw
      identity_ldap_ca_file:
        description: The CA's certificate, as a PEM file on the Ansible controller. By default the host's own CAs.
        type: raw
      identity_ad_domain:
        description: The DNS name of the Active Directory domain.
        type: raw
      identity_ad_servers:
        description: Its domain controllers. By default DNS finds them.
        type: raw
        default: []
      identity_ad_id_mapping:
        description: Compute numbers from SIDs. V(false) takes the directory's POSIX attributes.
        type: raw
        default: true
      identity_ad_join_user:
        description: An account that may join hosts to the domain.
        type: raw
      identity_ad_join_password:
        description: That account's password, from a vault.
        type: raw
      identity_ad_ou:
        description: The distinguished name of the unit that a joining host goes into.
        type: raw
      identity_ad_keytab_file:
        description: Instead of joining, this host's keytab on the Ansible controller, which may be vaulted.
        type: raw
      identity_probe_user:
        description: A user of the directory that every host must find. Required with Active Directory.
        type: raw
      identity_sssd_settings:
        description: More keys for the domain's section of sssd.conf. V(null) removes one of Motley's.
        type: raw
        default: {}
