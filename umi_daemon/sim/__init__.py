"""The simulated rig, at the far end of real wires. Only the command line imports it."""
