"""Checks of the rig and the machine that say how to mend what is wrong."""
