#!/bin/sh
# Run Debian's slapd on this node, as a site's directory: TLS only, and no anonymous searches.
set -e
cd "$(mktemp -d)"
printf '#!/bin/sh\nexit 101\n' | install /dev/stdin /usr/sbin/policy-rc.d
echo 'slapd slapd/no_configuration boolean true' | debconf-set-selections
DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends slapd openssl >/dev/null
rm /usr/sbin/policy-rc.d

D=/srv/directory
mkdir -p $D/data
key='-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 30'
openssl req -x509 $key -subj '/CN=Lab CA' -keyout ca.key -out /srv/shared/ldap-ca.pem
openssl req -x509 $key -subj /CN=outside -addext subjectAltName=DNS:outside \
    -addext basicConstraints=CA:FALSE -CA /srv/shared/ldap-ca.pem -CAkey ca.key \
    -keyout $D/key.pem -out $D/certificate.pem

cat >$D/slapd.conf <<EOF
include /etc/ldap/schema/core.schema
include /etc/ldap/schema/cosine.schema
include /etc/ldap/schema/nis.schema
modulepath /usr/lib/ldap
moduleload back_mdb
pidfile $D/pid
TLSCertificateFile $D/certificate.pem
TLSCertificateKeyFile $D/key.pem
security tls=1
database mdb
suffix dc=lab
directory $D/data
access to attrs=userPassword by anonymous auth
access to * by users read
EOF

slapadd -f $D/slapd.conf <<'EOF'
dn: dc=lab
objectClass: domain
dc: lab

dn: cn=reader,dc=lab
objectClass: person
cn: reader
sn: reader
userPassword: it's a "lab" #pass; word\1

dn: uid=ada,dc=lab
objectClass: account
objectClass: posixAccount
uid: ada
cn: Ada
uidNumber: 20001
gidNumber: 20000
homeDirectory: /home/ada
loginShell: /bin/bash
userPassword: analytical-engine

dn: cn=research,dc=lab
objectClass: posixGroup
cn: research
gidNumber: 20000
memberUid: ada
EOF
slapd -f $D/slapd.conf -h 'ldap:/// ldaps:///' </dev/null >/dev/null 2>&1
