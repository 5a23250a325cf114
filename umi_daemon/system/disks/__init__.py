"""The machine's disks: which may hold recordings, and the privileged steps that ready one."""
