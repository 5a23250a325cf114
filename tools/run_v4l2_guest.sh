#!/usr/bin/env bash
# Runs COMMAND from the present folder inside the machine that build_v4l2_guest.sh made in FOLDER.
# The guest sees the host's files read-only and has no network. Fails if the command does.
set -euo pipefail
guest=${1:?usage: run_v4l2_guest.sh FOLDER COMMAND...}
shift
command=$(echo "cd ${PWD@Q} && ${*@Q}" | base64 --wrap 0)
console=$(mktemp)
trap 'rm -f "$console"' EXIT

# Emulated, so that it runs alike on machines with and without KVM.
timeout --foreground 1200 qemu-system-x86_64 -accel tcg -cpu max -m 768 -nic none \
  -display none -monitor none -serial stdio -no-reboot \
  -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap \
  -kernel "$guest/kernel" -initrd "$guest/initramfs" \
  -append "console=ttyS0 quiet panic=-1 mitigations=off command=$command" </dev/null | tee "$console"
grep -q '^guest exit status: 0' "$console"
