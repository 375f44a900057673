"""A host's packet filter, in nftables or in firewalld."""
