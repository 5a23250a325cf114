#!/usr/bin/env bash
# Builds the machine of `make test-system` in FOLDER: Debian 12 with what the package DEB depends
# on, but without the package. Needs mmdebstrap, e2fsprogs and root.
set -euo pipefail
guest=$(realpath -m "${1:?usage: build_system_guest.sh FOLDER DEB}")
wanted=$(dpkg-deb --show --showformat '${Depends}, ${Recommends}' "${2:?which package?}")
recipe=$(cat "$0" && echo "$wanted")
[[ -f $guest/built-by && $(<"$guest/built-by") == "$recipe" ]] && exit 0
PATH=$PATH:/usr/sbin:/sbin

mkdir -p "$guest"
root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"

system=linux-image-amd64,systemd-sysv,udev,dbus
# The test's way in, the site's access point, and the tablet.
surroundings=qemu-guest-agent,busybox,hostapd,iw,microsocks,socat,curl,dosfstools
wanted=$wanted mmdebstrap --variant=important --include="$system,$surroundings" \
  --customize-hook='APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get -qq -o DPkg::Chroot-Directory="$1" \
    satisfy "$wanted"' --quiet bookworm "$root"

echo debian >"$root/etc/hostname"
echo "127.0.0.1 localhost" >"$root/etc/hosts"
rm "$root/etc/resolv.conf"
mkdir "$root/host"
cat >"$root/etc/fstab" <<'FSTAB'
/dev/vda / ext4 defaults 0 0
host /host 9p ro,trans=virtio,msize=512000 0 0
FSTAB
cat >"$root/etc/systemd/system/surroundings.service" <<'UNIT'
[Unit]
RequiresMountsFor=/host
Before=NetworkManager.service qemu-guest-agent.service
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/bash /host/surroundings.sh build
[Install]
WantedBy=multi-user.target
UNIT
systemctl --root "$root" --quiet enable surroundings.service
systemctl --root "$root" --quiet mask hostapd.service apt-daily{,-upgrade}.timer

cp "$root"/boot/vmlinuz-* "$guest/kernel"
cp "$root"/boot/initrd.img-* "$guest/initramfs"
rm -f "$guest/disk"
mke2fs -q -t ext4 -d "$root" "$guest/disk" 12G
echo "$recipe" >"$guest/built-by"
