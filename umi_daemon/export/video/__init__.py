"""From camera frames to MP4 files."""
