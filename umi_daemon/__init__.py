"""The open software of a UMI capture backpack. Only `umi_daemon.client` is public."""
