"""The initramfs's shell scripts, for BusyBox. They are text, as Ansible ships only Python."""

from __future__ import annotations

from ..netboot import protocol

AGENT = "/usr/lib/motley/agent"
APPLETS = (
    "sh awk cat chroot cut grep insmod ip kill mkdir mount reboot rm sed sha256sum sleep sort stat "
    "switch_root tr umount uname wget xzcat"
)

_NAMES = f"""\
BOOT={protocol.RUNNING.parent} RUNNING={protocol.RUNNING} IMAGE_MOUNT={protocol.IMAGE_MOUNT}
IMAGES_URL={protocol.IMAGES_URL} SUMS={protocol.SUMS} MANIFEST={protocol.MANIFEST}
ROOT={protocol.ROOT} AGENT={AGENT}
"""

FUNCTIONS = (
    _NAMES
    + r"""
STALL_S=20 LEAST_BYTES=65536 LONGEST_PAUSE_S=60 BAD_ROUNDS=10 SPARE_MIB=256

# The kernel's log reaches every console, and at this level even a quiet one.
say() { echo "<2>motley: $*" >/dev/kmsg; }

# There is no shell to fall into. The next boot asks the servers afresh, and may be told better.
give_up() {
    say "CANNOT BOOT: $*"
    say "Rebooting in a minute."
    sleep 60
    reboot -f
    exit 1
}

read_arguments() {
    image='' servers='' macs='' addresses='' gateways='' bond='' vlan='' mtu='' jitter=0
    set -f
    for word in $1; do
        case $word in motley.*) value=$(echo "${word#*=}" | tr , " ") ;; esac
        case $word in
        motley.image=*) image=$value ;;
        motley.servers=*) servers=$value ;;
        motley.mac=*) macs=$(echo "$value" | tr A-F a-f) ;;
        motley.address=*) addresses=$value ;;
        motley.gateway=*) gateways=$value ;;
        motley.bond=*) bond=$value ;;
        motley.vlan=*) vlan=$value ;;
        motley.mtu=*) mtu=$value ;;
        motley.jitter=*) jitter=$value ;;
        esac
    done
    echo "$image" | grep -Eq '^sha256:[0-9a-f]{64}$' ||
        give_up "motley.image is '$image', which is no digest. Run the playbook 'image'."
    [ -n "$servers" ] && [ -n "$macs" ] && [ -n "$addresses" ] ||
        give_up "The command line lacks motley.servers, motley.mac or motley.address."
    case $jitter in '' | *[!0-9]*) give_up "motley.jitter is '$jitter', not a number." ;; esac
}

# Print a number from 0 to $1. Like machines that start together have like seeds, but for the MAC.
chance() {
    echo $((0x$(echo "$macs $RANDOM $(cat /proc/uptime)" | sha256sum | cut -c1-7) % ($1 + 1)))
}

load() {
    for module; do
        # Whoever comes second, for the kernel asks for modules too, has nothing to do.
        [ -e "/modules/$module.xz" ] && [ ! -d "/sys/module/$module/holders" ] || continue
        xzcat "/modules/$module.xz" >"/modules/$module.$$.ko" &&
            insmod "/modules/$module.$$.ko" 2>/dev/null
        rm -f "/modules/$module.$$.ko"
    done
}

# A driver may bring devices that need another, so this is called until the NICs are there.
probe() {
    for alias in $(set +f; cat /sys/bus/*/devices/*/modalias 2>/dev/null | sort -u); do
        case " $probed " in *" $alias "*) continue ;; esac
        probed="$probed $alias"
        case $alias in pci:*bc0[58B]sc* | pci:*bc06sc0[04]* | cpu:*) ;; *) drive "$alias" ;; esac
    done
}

nic_of() (
    set +f
    for nic in /sys/class/net/*; do
        [ -e "$nic/device" ] && [ "$(cat "$nic/address")" = "$1" ] && echo "${nic##*/}" && break
    done
)

# The NICs become boot0, boot1 and so on: udev leaves alone a name that somebody has chosen.
find_nics() {
    waited=0
    while :; do
        probe
        nics='' absent='' index=0
        for mac in $macs; do
            nic=$(nic_of "$mac")
            if [ -z "$nic" ]; then
                absent="$absent $mac"
            elif [ "$nic" = "boot$index" ] || ip link set dev "$nic" name "boot$index"; then
                nics="$nics boot$index"
            fi
            index=$((index + 1))
        done
        [ -n "$absent" ] || return 0
        if [ -n "$nics" ] && [ $waited -ge 15 ]; then
            say "No NIC has the address$absent. Going on with the others."
            return 0
        fi
        [ $waited -lt 60 ] || give_up "No NIC has the address$absent. The image may lack its" \
            "driver or firmware. Found: $(set +f; cat /sys/class/net/*/address | tr '\n' ' ')"
        [ $waited = 0 ] || sleep 1
        waited=$((waited + 1))
    done
}

must() { said=$("$@" 2>&1) || give_up "'$*' failed: $said"; }
put() { echo "$1" >"$2"; }

raise() {
    if [ -d "/proc/sys/net/ipv6/conf/$1" ]; then
        # Duplicates were refused with the inventory, and a failed detection would last for good.
        put 0 "/proc/sys/net/ipv6/conf/$1/accept_dad"
        put 1 "/proc/sys/net/ipv6/conf/$1/keep_addr_on_down"
        # An advertised prefix would add an address that the servers do not know, and would let
        # the route to the subnet expire when they are down.
        put 0 "/proc/sys/net/ipv6/conf/$1/accept_ra_pinfo"
    fi
    [ -z "$mtu" ] || must ip link set dev "$1" mtu "$mtu"
    must ip link set dev "$1" up
}

# Of several NICs that are no bond, take the first that has a cable.
cabled() {
    for _ in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15; do
        for nic; do
            [ "$(cat "/sys/class/net/$nic/carrier")" != 1 ] || { echo "$nic" && return; }
        done
        sleep 1
    done
    echo "$1"
}

connect() {
    if [ -n "$bond" ]; then
        link=bond0
        drive bonding
        [ -d /sys/class/net/bond0 ] || must put +bond0 /sys/class/net/bonding_masters
        must put "$bond" /sys/class/net/bond0/bonding/mode
        must put 100 /sys/class/net/bond0/bonding/miimon
        for nic in $nics; do must put "+$nic" /sys/class/net/bond0/bonding/slaves; done
        raise bond0
    else
        for nic in $nics; do raise "$nic"; done
        link=$(cabled $nics)
    fi
    if [ -n "$vlan" ]; then
        drive 8021q
        must ip link add link "$link" name "$link.$vlan" type vlan id "$vlan"
        link=$link.$vlan
        raise "$link"
    fi
    for address in $addresses; do must ip address add "$address" dev "$link"; done
    for gateway in $gateways; do
        case $gateway in *:*) family=-6 ;; *) family=-4 ;; esac
        must ip $family route add default via "$gateway" dev "$link"
    done
    must ip link set dev lo up
    say "$link has $addresses."
}

size_of() { stat -c %s "$1" 2>/dev/null || echo 0; }

# get URL FILE DIGEST. Leaves the file only if it is right, and otherwise the reason in $why.
get() {
    rm -f "$2"
    wget -q -O "$2" "$1" 2>"$2.log" &
    getter=$!
    # Not every BusyBox has a timeout in its wget, and none has a least speed.
    (
        had=0
        while sleep $STALL_S && has=$(size_of "$2") && [ $((has - had)) -ge $LEAST_BYTES ]; do
            had=$has
        done
        echo "it stalled after $has bytes" >>"$2.log"
        kill -9 $getter
    ) >/dev/null 2>&1 &
    watcher=$!
    wait $getter 2>/dev/null
    status=$?
    kill -9 $watcher 2>/dev/null
    wait $watcher 2>/dev/null
    why=$(tr '\n' ' ' <"$2.log")
    rm -f "$2.log"
    if [ $status = 0 ]; then
        [ "$(sha256sum <"$2" | cut -c1-64)" != "$3" ] || return 0
        why="its $(size_of "$2") bytes have the wrong digest, so it is cut or corrupt"
    fi
    case $why in *"wrong digest"* | *" 40"[34]*) wrong=yes ;; esac
    why="$1: $why"
    rm -f "$2"
    return 1
}

listed() { awk -v name="$2" '$2 == name { print $1 }' "$1/$SUMS"; }
field() { tr -d ' \n' <"$1/$MANIFEST" | sed -n "s/.*\"$2\":$3.*/\1/p"; }

# refuse_unfit DIRECTORY, which has the manifest.
refuse_unfit() {
    kernel=$(field "$1" kernel '"\([^"]*\)"')
    [ "$kernel" = "$(uname -r)" ] ||
        give_up "The kernel that runs is $(uname -r), and the image's is $kernel."
    bytes=$(field "$1" "$ROOT" '\([0-9]*\)')
    needed=$((${bytes:-0} / 1048576 + SPARE_MIB))
    free=$(awk '$1 == "MemAvailable:" { print int($2 / 1024) }' /proc/meminfo)
    [ "$free" -ge $needed ] ||
        give_up "Too little memory: the image needs $needed MiB, and $free MiB are free."
}

# download DIRECTORY. The command line vouches for the list of sums, and that for the rest.
download() {
    pause=1 bad=0
    while :; do
        wrong=''
        for server in $servers; do
            from=$server$IMAGES_URL/${image#sha256:}
            get "$from/$SUMS" "$1/$SUMS" "${image#sha256:}" &&
                get "$from/$MANIFEST" "$1/$MANIFEST" "$(listed "$1" $MANIFEST)" &&
                refuse_unfit "$1" &&
                get "$from/$ROOT" "$1/$ROOT" "$(listed "$1" $ROOT)" &&
                say "The image from $server has the right digest." && return 0
            say "Not booting $why"
        done
        # The servers are there, so a reboot is safe, and they may have another image for it.
        [ -z "$wrong" ] || bad=$((bad + 1))
        [ $bad -lt $BAD_ROUNDS ] || give_up "No server has a good copy of $image."
        sleep $((pause / 2 + $(chance $pause)))
        pause=$((pause * 2 > LONGEST_PAUSE_S ? LONGEST_PAUSE_S : pause * 2))
    done
}
"""
)

INIT = r"""#!/bin/sh
export PATH=/bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs -o mode=0755,nosuid devtmpfs /dev
mount -t tmpfs -o mode=0755,nosuid,nodev,size=20% tmpfs /run
. /lib/functions.sh
# If this script ends, the kernel panics, and must not stay so.
[ "$(cat /proc/sys/kernel/panic)" != 0 ] || put 60 /proc/sys/kernel/panic
# The kernel checks neither gzip's sum nor the archive.
sha256sum -c /sums >/dev/null 2>&1 || give_up "The initrd is corrupt."
. /lib/drivers.sh
read_arguments "$(cat /proc/cmdline)"
say "Booting $image."
find_nics
connect
sleep "$(chance "$jitter")"

mkdir -p $BOOT/download $BOOT/changes $IMAGE_MOUNT /new
must mount -t tmpfs -o mode=0700,size=90% image $BOOT/download
download $BOOT/download
cat $BOOT/download/$MANIFEST >$BOOT/$MANIFEST
for name in loop squashfs overlay; do drive $name; done
must mount -t squashfs -o ro,loop $BOOT/download/$ROOT $IMAGE_MOUNT
must mount -t tmpfs -o mode=0700 changes $BOOT/changes
mkdir -m 0755 $BOOT/changes/upper $BOOT/changes/work
must mount -t overlay \
    -o lowerdir=$IMAGE_MOUNT,upperdir=$BOOT/changes/upper,workdir=$BOOT/changes/work overlay /new
put "$image" $RUNNING

mkdir -p /new/proc /new/sys /new/dev /new/run
must mount -t proc -o nosuid,nodev,noexec proc /new/proc
must mount -t sysfs -o nosuid,nodev,noexec sysfs /new/sys
must mount -t devtmpfs -o mode=0755,nosuid devtmpfs /new/dev
must mount -o move /run /new/run
chroot /new $AGENT boot || give_up "The image's boot step failed."
for init in /usr/lib/systemd/systemd /lib/systemd/systemd ''; do
    [ ! -x "/new$init" ] || break
done
[ -n "$init" ] || give_up "The image has no systemd."
umount -l /sys /dev /proc
exec /bin/busybox switch_root /new $init
"""

# The kernel runs this as `modprobe -q -- NAME`, as when a NIC's driver wants one for its PHY.
MODPROBE = """#!/bin/sh
export PATH=/bin
. /lib/functions.sh
. /lib/drivers.sh
drive "$3"
"""
