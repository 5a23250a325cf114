#!/bin/bash
# Builds the Debian package around a version folder, and prints its path. See `make deb`.
#
#     tools/build_deb.sh VERSION_FOLDER OUT_FOLDER [PUBLIC_KEY...]
set -euo pipefail
shopt -s nullglob
umask 022

# A backpack with a key that it cannot read could never be updated.
READ_KEY='
import pathlib, sys
from umi_daemon.model.errors import UmiError
from umi_daemon.system.updates.keys import read_public_key
try:
    read_public_key(pathlib.Path(sys.argv[1]))
except UmiError as error:
    sys.exit(str(error))'

fail() { echo "$*" >&2; exit 2; }

[ $# -ge 2 ] || fail "usage: $0 VERSION_FOLDER OUT_FOLDER [PUBLIC_KEY...]"
folder=$1 out=$2 keys=("${@:3}")
source=$(dirname "$0")/..
built() { sed -E "s/.*\"$1\": \"([^\"]*)\".*/\1/" "$folder/build.json"; }
version=$(built version) arch=$(built architecture)

mkdir -p "$out"
scratch=$(mktemp -d "$out/.scratch.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
root=$scratch/root

# put FOLDER FILE...
put() { [ $# = 1 ] || install -Dm644 -t "$root/$1" "${@:2}"; }

mkdir -p "$root"/{DEBIAN,opt/umi/package,usr/bin,usr/share/umi/keys}
for key in "${keys[@]}"; do
    [[ $key = *.pub && -f $key ]] || fail "$key is not a public key's file, NAME.pub."
    "$source/.venv/bin/python" -c "$READ_KEY" "$key"
    [ ! -e "$root/usr/share/umi/keys/${key##*/}" ] || fail "Two keys are named ${key##*/}."
    put usr/share/umi/keys "$key"
done
[ ${#keys[@]} != 0 ] || echo "No KEYS were given, so this package accepts no update bundle." >&2

cp -al "$folder/." "$root/opt/umi/package" 2>/dev/null || cp -a "$folder/." "$root/opt/umi/package"
install -D -t "$root/opt/umi/bin" "$source"/debian/{umi,umi-nodrop}
ln -s /opt/umi/bin/umi "$root/usr/bin/umi"

system=$source/systemd
units=("$system"/*.{service,socket,path,timer})
put lib/systemd/system "${units[@]}"
put lib/udev/rules.d "$system"/*.rules
put usr/share/polkit-1/rules.d "$system"/polkit/*.rules
put usr/lib/NetworkManager/conf.d "$system"/NetworkManager/*.conf
put usr/share/dbus-1/system.d "$system"/dbus/*.conf
put etc/avahi/services "$system"/avahi/*.service
put usr/share/umi "$system/umi.toml"
install -Dm644 "$system/uvcvideo.conf" "$root/lib/modprobe.d/umi.conf"
for file in "$system"/*.{sysusers,tmpfiles}; do
    name=${file##*/}
    install -Dm644 "$file" "$root/usr/lib/${name##*.}.d/${name%.*}.conf"
done

doc=usr/share/doc/umi-daemon
put $doc "$source"/{CHANGELOG.md,debian/copyright,docs/administrators/package.md}

enabled=$(grep -l '^\[Install\]' "${units[@]}" | xargs -d '\n' basename -a | xargs)
tmpfiles=$(basename -a "$root"/usr/lib/tmpfiles.d/* | xargs)
for script in "$source"/debian/{pre,post}{inst,rm}; do
    sed -e "/^#COMMON#$/{r $source/debian/common.sh" -e 'd}' "$script" |
        sed "s/#UNITS#/$enabled/; s/#TMPFILES#/$tmpfiles/" >"$root/DEBIAN/${script##*/}"
    chmod 755 "$root/DEBIAN/${script##*/}"
done
sed -e '/^#/d' -e "s/#VERSION#/$version/; s/#ARCH#/$arch/; s/#SIZE#/$(du -sk "$root" | cut -f1)/" \
    "$source/debian/control" >"$root/DEBIAN/control"
(cd "$root" && find lib opt usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)

# Under its final name only when it is whole.
package=umi-daemon_${version}_$arch.deb
dpkg-deb --root-owner-group -Zzstd -z3 --build "$root" "$scratch/$package" >/dev/null
mv "$scratch/$package" "$out"
echo "$out/$package"
