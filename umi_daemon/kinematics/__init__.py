"""Whether a robot's arms can follow the hands, and from where. No I/O but reading a URDF."""
