#!/bin/bash
# Runs inside the guest. It makes the backpack's world, as two network namespaces:
#
#   site    a router with an access point, and a switch that holds the backpack's Ethernet
#   tablet  a radio, a port on that switch, and a proxy through which the test's browser looks out
#
# The backpack keeps one radio and one Ethernet port, as most boards have.
set -euo pipefail
channels="2412 2437 2462" # a scan of all that the radio has takes most of a minute
site() { ip netns exec site "$@"; }
tablet() { ip netns exec tablet "$@"; }
radio() { tablet wpa_cli -p /run/tablet -i wlan2 "$@"; }
# Each program is a unit of its own, so that it outlives this script.
start() { systemd-run --quiet --unit "$1-$2" -p "NetworkNamespacePath=/run/netns/$1" "${@:2}"; }
with_address() { basename "$(dirname "$(grep -l "^$1$" /sys/class/net/*/address)")"; }
give() { ip link set "$(with_address "$1")" netns "$2" name "$3" up; }

build() {
  modprobe mac80211_hwsim radios=3
  udevadm settle
  ip netns add site
  ip netns add tablet
  iw phy phy1 set netns name site
  iw phy phy2 set netns name tablet
  give 52:54:00:00:00:02 site switch
  give 52:54:00:00:00:03 tablet cable
  give 52:54:00:00:00:04 tablet browser

  site ip address add 10.1.0.1/24 dev switch
  site ip address add 10.2.0.1/24 dev wlan1
  site sysctl --quiet net.ipv4.ip_forward=1
  printf '%s\n' interface=wlan1 hw_mode=g channel=6 utf8_ssid=1 'ssid=Lab 实验室' wpa=2 \
    rsn_pairwise=CCMP 'wpa_passphrase=correct horse' >/run/hostapd.conf
  start site hostapd /run/hostapd.conf
  start site dnsmasq --keep-in-foreground --port 0 --bind-dynamic --leasefile-ro --pid-file \
    --dhcp-range 10.1.0.100,10.1.0.199 --dhcp-range 10.2.0.100,10.2.0.199

  tablet ip link set lo up
  tablet ip address add 10.0.2.15/24 dev browser
  start tablet microsocks -i 10.0.2.15 -p 1080
  start tablet wpa_supplicant -i wlan2 -C /run/tablet
}

# The tablet's wire to the site's switch.
plug() { tablet ip address add 10.1.0.9/24 dev cable; }

# A radio does one scan at a time, and a tablet that has lost its network keeps looking for it.
scan() {
  radio remove_network all >/dev/null
  tablet ip link set wlan2 down # which ends a scan that has begun
  tablet ip link set wlan2 up
  tablet iw dev wlan2 scan flush freq $channels | grep SSID: || true
}

# Finds a .local name, and tells the tablet's proxy.
look_up() {
  local address
  address=$(tablet python3.11 /host/look_up.py "$1")
  [ -z "$address" ] || echo "$address $1" >>/etc/hosts
  echo "$address"
}

# Whether the far end accepts a connection, and does not hang up at once.
dial() {
  local status=0
  tablet timeout 3 socat -u "TCP:$1,connect-timeout=2" /dev/null 2>/dev/null || status=$?
  [ $status = 124 ] && echo answered || echo not answered
}

# The tablet joins the network with this name and password, and takes an address by DHCP.
join() {
  radio set freq_list "$channels"
  radio scan_interval 1
  radio remove_network all
  tablet ip address flush dev wlan2
  local id
  id=$(radio add_network)
  radio set_network "$id" ssid "\"$1\""
  radio set_network "$id" psk "\"$2\""
  radio select_network "$id"
  tablet busybox udhcpc --interface wlan2 --foreground --quit --now --retries 60 --timeout 2 \
    --script /host/lease.sh
}

"$@"
