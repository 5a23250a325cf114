#!/bin/bash
# Tries a package in a bare Debian 12 of its own architecture, under qemu-user if need be.
# Needs root, mmdebstrap, iproute2 and qemu-user-static, and for another architecture Linux 6.7.
#
#     tools/check_deb.sh DEB CACHE_FOLDER
#
# It all happens in namespaces, so this machine's interpreters, mounts and network stay as they are.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
deb=$(realpath "${1:?usage: check_deb.sh DEB CACHE_FOLDER}") cache=$(realpath -m "${2:?which cache?}")

if [ -z "${UMI_IN_NAMESPACE:-}" ]; then
    # Only from outside can a user namespace be given more than one user.
    coproc holder { exec unshare --user sh -c 'echo; read -r _'; }
    read -r -u "${holder[0]}"
    echo "0 0 65536" | tee "/proc/$holder_PID/"{uid,gid}_map >/dev/null
    UMI_IN_NAMESPACE=1 nsenter --user --target "$holder_PID" \
        unshare --mount --pid --kill-child --mount-proc bash "$0" "$deb" "$cache"
    exit
fi

field() { dpkg-deb --show --showformat "\${$1}" "$deb"; }
arch=$(field Architecture)
if [ "$arch" != "$(dpkg --print-architecture)" ]; then
    mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
    declare -A qemu=([arm64]=aarch64 [amd64]=x86_64)
    cat "/usr/lib/binfmt.d/qemu-${qemu[$arch]}.conf" >/proc/sys/fs/binfmt_misc/register
fi

# Only what the package depends on, so that a missing dependency shows.
wanted=$(field Depends | sed -E 's/ *\([^)]*\)//g; s/ //g')
base=$cache/$arch-$(sha256sum <<<"$wanted" | head -c 16)
if [ ! -d "$base" ]; then
    echo "Fetching Debian 12 for $arch, once."
    mkdir -p "$cache"
    rm -rf --one-file-system "$base.part"
    mmdebstrap --quiet --mode=root --variant=essential --skip=check/qemu,chroot/mount/sys \
        --architectures="$arch" --include="$wanted" bookworm "$base.part"
    mv "$base.part" "$base"
fi

root=$(mktemp -d "$cache/root.XXXXXX")
trap 'rm -rf --one-file-system "$root"' EXIT
cp -a "$base/." "$root"
cd "$(dirname "$0")/.."
unshare --mount --net --uts --pid --kill-child --mount-proc bash -euc '
    ip link set lo up
    mount -t proc proc "$1/proc"
    mount -t tmpfs tmpfs "$1/dev"
    mkdir -m 1777 "$1/dev/shm"
    for node in null zero random urandom; do
        touch "$1/dev/$node" && mount --bind "/dev/$node" "$1/dev/$node"
    done
    .venv/bin/python -m tools.check_deb "$1" "$2"' - "$root" "$deb"
