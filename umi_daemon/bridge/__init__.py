"""Feeds the daemon from a robot's own transport: ROS 2, ROS 1 or ZeroMQ.

It runs in the user's ROS Python, which may be as old as 3.8 and has none of our dependencies.
"""
