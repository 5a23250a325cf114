TAKES_LOCK=/var/lib/umi-update/takes.lock

# An image's chroot has no systemd. There, everything starts at the first boot.
booted() { [ -d /run/systemd/system ]; }

updating() {
    [ -n "$(systemctl list-units --no-legend --state activating 'umi-update*.service')" ]
}

# Every release holds its episode file open during a take.
recording() {
    pid=$(systemctl show --value --property MainPID umi-daemon.service)
    [ -n "$(find "/proc/${pid:-0}/fd" -lname '*.mcap.partial' 2>/dev/null)" ]
}

# If the daemon is idle, this also has it refuse new takes until the script ends.
busy() {
    updating || recording || { [ -e "$TAKES_LOCK" ] && exec 9<"$TAKES_LOCK" && ! flock -n 9; }
}

# A stop would discard the take, and a daemon must not run on while its files are replaced.
stop_between_takes() {
    booted || return 0
    if busy; then
        echo "Waiting for the take or the update to end. Ctrl-C leaves the backpack as it is."
        while busy; do sleep 1; done
    fi
    deb-systemd-invoke stop "$@"
}
