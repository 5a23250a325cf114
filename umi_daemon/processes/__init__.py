"""Starting, pausing and ending processes. There are two kinds.

- A *child* is started by the daemon (`pool`), and does one piece of heavy work at a time (`child`):
  a pre-check, an export, an upload, a calibration's solving.
- A *worker* transcodes one camera at a time (`workers`). A child, or `umi export`, starts one for
  each core.
"""
