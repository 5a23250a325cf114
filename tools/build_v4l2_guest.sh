#!/usr/bin/env bash
# Builds the virtual machine of `make test-v4l2` in FOLDER: Debian's kernel, and an initramfs with
# the vivid and v4l2loopback drivers that runs a command from the host's own files.
# The packages are only unpacked, never installed. Needs Debian on x86-64, gcc, make and kmod.
set -euo pipefail
guest=$(realpath -m "${1:?usage: build_v4l2_guest.sh FOLDER}")
script=$(realpath "$0")
cmp -s "$script" "$guest/built-by" && exit 0
PATH=$PATH:/usr/sbin:/sbin

mkdir -p "$guest"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

dependencies() { apt-cache depends "$1" | awk '$1 == "Depends:" { print $2 }'; }
image=$(dependencies linux-image-amd64 | grep ^linux-image)
release=${image#linux-image-}
headers=linux-headers-$release
mapfile -t header_parts < <(dependencies "$headers" | grep -E '^linux-(headers|kbuild)')
apt-get download -qq "$image" "$headers" "${header_parts[@]}" v4l2loopback-dkms busybox-static
for package in *.deb; do dpkg-deb --extract "$package" root; done

# The headers expect to be installed under /usr/src.
sed -i "s|/usr/src/|$work/root/usr/src/|g" "root/usr/src/$headers/Makefile"
loopback=$(echo "$work"/root/usr/src/v4l2loopback-*)
make --silent -C "root/usr/src/$headers" M="$loopback" modules
cp "$loopback/v4l2loopback.ko" "root/lib/modules/$release/kernel/"
depmod --basedir root "$release"

mkdir -p initramfs/{bin,host,modules}
cp root/bin/busybox initramfs/bin/
modprobe --dirname "$work/root" --set-version "$release" --config /dev/null --show-depends --all \
  virtio_pci 9pnet_virtio 9p vivid v4l2loopback | awk '!seen[$2]++ { print $2 }' >modules
xargs cp -t initramfs/modules <modules
xargs -n 1 basename <modules >initramfs/modules/order

cat >initramfs/init <<'INIT'
#!/bin/busybox sh
/bin/busybox --install -s /bin
for module in $(cat /modules/order); do
  case $module in
    vivid.ko) options="n_devs=4 node_types=0x20001,1,1,1 num_inputs=1,1,1,1"
      options="$options vid_cap_nr=0,2,3,4 meta_cap_nr=1" ;;
    v4l2loopback.ko) options="video_nr=10 max_buffers=32" ;;
    *) options= ;;
  esac
  insmod /modules/$module $options
done
mount -t 9p -o ro,trans=virtio,cache=loose,msize=512000 host /host
mount -t devtmpfs dev /host/dev
mount -t proc proc /host/proc
mount -t sysfs sys /host/sys
mount -t tmpfs run /host/run
TMPDIR=/run chroot /host /bin/sh -c "$(echo "$command" | base64 -d)"
echo "guest exit status: $?"
poweroff -f
INIT
chmod +x initramfs/init
(cd initramfs && find . | ../root/bin/busybox cpio -o -H newc) >"$guest/initramfs"
cp "root/boot/vmlinuz-$release" "$guest/kernel"
cp "$script" "$guest/built-by"
