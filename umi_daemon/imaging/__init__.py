"""JPEG checks and rectification maps, shared by preview, export and calibration."""
