#!/bin/bash
# Runs inside the guest. It puts the simulator's grippers and headset on the kernel's virtual USB
# ports, so that the daemon finds them as it would find real ones.
set -euo pipefail
gadgets=/sys/kernel/config/usb_gadget
sim=/run/sim

# gadget NAME VENDOR PRODUCT FUNCTION...
gadget() {
  mkdir -p "$gadgets/$1/configs/c.1"
  cd "$gadgets/$1"
  echo "0x$2" >idVendor
  echo "0x$3" >idProduct
  for function in "${@:4}"; do
    mkdir "functions/$function"
    ln -s "functions/$function" configs/c.1/
  done
}

switch_on() {
  systemd-run --quiet --unit sim /opt/umi/package/bin/python /host/simulate.py $sim
  modprobe dummy_hcd num=3
  modprobe libcomposite
  until [ -f $sim/sim.json ]; do sleep 0.5; done

  local number=0
  for side in left right; do
    gadget $side 1a86 55d2 acm.${side}0 acm.${side}2 # the second has interface 02
    echo dummy_udc.$((number++)) >UDC
    systemd-run --quiet --collect --unit $side-cable -p Restart=always -p StartLimitIntervalSec=0 \
      socat "/dev/ttyGS$(<functions/acm.${side}2/port_num),rawer" $sim/${side}_gripper,rawer
  done

  # The headset has a network of its own, from which it dials the backpack's end of the cable.
  ip netns add headset
  gadget headset 2d40 00b7 ecm.cable
  local port
  port=$(sed -n '/^\[headset\]/{n;s/port = //p}' $sim/umi.toml)
  systemd-run --quiet --unit headset-app --socket-property "ListenStream=127.0.0.1:$port" \
    --socket-property NoDelay=yes -p NetworkNamespacePath=/run/netns/headset \
    /lib/systemd/systemd-socket-proxyd 192.168.58.1:63901
}

switch_off() {
  for name in left right headset; do unplug $name; done
  systemctl stop sim {left,right}-cable
}

plug_headset() {
  echo dummy_udc.2 >$gadgets/headset/UDC
  local link
  link=$(<$gadgets/headset/functions/ecm.cable/ifname)
  ip link set "$link" netns headset name cable up || true # it stays there after the first time
  ip netns exec headset busybox udhcpc --interface cable --foreground --quit --now --retries 60 \
    --timeout 2 --script /host/lease.sh
}

unplug() { echo >"$gadgets/$1/UDC" 2>/dev/null || true; }

"$@"
