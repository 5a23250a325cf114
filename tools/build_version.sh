#!/bin/bash
# Builds a version folder: the program and its locked dependencies, as a virtual environment on
# Debian 12's Python that runs wherever it is put. The package and each update bundle hold one.
#
#     tools/build_version.sh amd64|arm64 VERSION NEW_FOLDER [WHEEL...]     (after `make setup`)
#
# A WHEEL replaces the locked one of its name, such as a PyAV with a board's own encoder.
set -euo pipefail
umask 022

# Raise it when the program stops working with the units and rules of an earlier package.
SYSTEM_FILES=1
PYTHON=3.11
SITE=lib/python$PYTHON/site-packages

fail() { echo "$*" >&2; exit 2; }

[ $# -ge 3 ] || fail "usage: $0 amd64|arm64 VERSION NEW_FOLDER [WHEEL...]"
arch=$1 version=$2 out=$(realpath -m "$3")
wheels=()
for wheel in "${@:4}"; do wheels+=("$(realpath -e "$wheel")"); done
case $arch in
    amd64) platform=x86_64-manylinux_2_36 ;;
    arm64) platform=aarch64-manylinux_2_36 ;;
    *) fail "The architecture must be amd64 or arm64, not '$arch'." ;;
esac
# dpkg and Python spell and order these alike.
[[ $version =~ ^(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*))*$ ]] ||
    fail "The version must be numbers with dots between them, such as 1.2.0, not '$version'."
[ ! -e "$out" ] || [ -z "$(ls -A "$out")" ] || fail "$out is not empty."

cd "$(dirname "$0")/.."
[ -f umi_daemon/web/static/index.html ] || fail "The console is not built. Run: make setup"
uv() { .venv/bin/uv --quiet "$@"; }
python=$(.venv/bin/uv python find $PYTHON)
cache=${UMI_BUILD_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/umi-daemon/dependencies}
mkdir -p "$cache"
scratch=$(mktemp -d "$cache/scratch.XXXXXX")
trap 'rm -rf "$scratch"' EXIT

# install FOLDER WHAT...
install() {
    uv pip install --target "$1" --python "$python" --python-platform $platform \
        --only-binary :all: --no-deps --no-compile --link-mode copy "${@:2}"
}

# The bytecode is tied to its source by a hash, because unpacking may change a file's time.
finish() {
    local folder=$1 check=$2
    # Scripts and records name this machine. The rest is only for those who develop the libraries.
    rm -rf "${folder:?}"/{bin,.lock,pyarrow/{include,src}} \
        "$folder"/*.dist-info/{direct_url.json,uv_*.json}
    find "$folder" -type d -name tests -prune -exec rm -r {} +
    "$python" -m compileall -q -j0 -s "$folder" --invalidation-mode "$check" "$folder"
    chmod -R u=rwX,go=rX "$folder"
}

uv export --frozen --no-dev --extra upload --extra bridge --no-emit-project --no-header -o "$scratch/locked.txt"
recipe=$(cat "$scratch/locked.txt" tools/build_version.sh "${wheels[@]}" | sha256sum | cut -c -16)
dependencies=$cache/$arch-$recipe
(
    flock 9
    if [ ! -d "$dependencies" ]; then
        echo "Fetching and compiling the dependencies for $arch, once for each lock file." >&2
        install "$scratch/dependencies" --require-hashes -r "$scratch/locked.txt"
        [ ${#wheels[@]} = 0 ] || install "$scratch/dependencies" --reinstall "${wheels[@]}"
        finish "$scratch/dependencies" unchecked-hash
        mv "$scratch/dependencies" "$dependencies"
    fi
) 9>"$dependencies.lock"

# The wheel is built from a copy, which takes the version and the console that is already built.
mkdir "$scratch/source"
cp -rL umi_daemon firmware_protocol pyproject.toml README.md LICENSE "$scratch/source"
uv version --frozen --project "$scratch/source" "$version" >/dev/null
HATCH_BUILD_NO_HOOKS=true uv build --wheel --out-dir "$scratch" "$scratch/source"
install "$scratch/program" "$scratch"/*.whl
finish "$scratch/program" checked-hash

mkdir -p "$out/bin" "$out/$SITE"
cp -al "$dependencies/." "$out/$SITE" 2>/dev/null || cp -a "$dependencies/." "$out/$SITE"
cp -a "$scratch/program/." "$out/$SITE"
npm --prefix console ls --omit dev --all --parseable | sort | while read -r library; do
    for licence in "$library"/LICEN[CS]E*; do
        [ ! -f "$licence" ] || printf '== %s\n\n%s\n\n' "${library##*/node_modules/}" "$(<"$licence")"
    done
done >"$out/console-licences.txt"
ln -s /usr/bin/python$PYTHON "$out/bin/python"
printf 'home = /usr/bin\ninclude-system-site-packages = false\n' >"$out/pyvenv.cfg"
printf '{"version": "%s", "architecture": "%s", "system_files": %d}\n' \
    "$version" "$arch" $SYSTEM_FILES >"$out/build.json"
