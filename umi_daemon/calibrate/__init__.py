"""The calibration procedures and their solvers."""
