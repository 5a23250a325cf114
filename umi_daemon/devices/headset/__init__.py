"""The headset, which dials us with poses and the pictures of its eyes."""
