"""The transports for ROS 1 and ROS 2."""
