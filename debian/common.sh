# An image's chroot has no systemd. There, everything starts at the first boot.
booted() { [ -d /run/systemd/system ]; }

# The daemon holds its episode file open for the whole of a take, in every release.
recording() {
    pid=$(systemctl show --value --property MainPID umi-daemon.service)
    [ -n "$(find "/proc/${pid:-0}/fd" -lname '*.mcap.partial' 2>/dev/null)" ]
}

updating() {
    [ -n "$(systemctl list-units --no-legend --state activating 'umi-update*.service')" ]
}

# wait_while CONDITION WHAT
wait_while() {
    if $1; then echo "Waiting for $2 to end. Ctrl-C leaves the backpack as it is."; fi
    while $1; do sleep 1; done
}

# A stop would discard the take, and a daemon must not run on while its files are replaced.
stop_between_takes() {
    booted || return 0
    wait_while updating "the update"
    wait_while recording "the take"
    deb-systemd-invoke stop "$@"
}
