#!/bin/sh
# Run Samba on this node as the controller of the Active Directory domain lab.test.
set -e
printf '#!/bin/sh\nexit 101\n' | install /dev/stdin /usr/sbin/policy-rc.d
DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
    samba-ad-dc samba-ad-provision </dev/null >/dev/null
rm /usr/sbin/policy-rc.d /etc/samba/smb.conf

# A light node may not write the extended attributes in which Samba keeps its ACLs.
samba-tool domain provision --realm=LAB.TEST --domain=LAB --host-ip=10.77.0.200 \
    --adminpass="it's a \"Lab\" #pass 1" --option='vfs objects=dfs_samba4 acl_xattr xattr_tdb'
samba-tool user create ada Analytical-Engine-1
samba --model=single </dev/null >/dev/null 2>&1
timeout 60 sh -c 'until ss -Hltn sport = 389 | grep -q .; do sleep 0.5; done'
