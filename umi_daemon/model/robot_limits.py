"""How large a robot's project can be.

The bridge takes this module along, so it keeps to Python 3.8 and the standard library.
"""

MAX_ARMS = 8
MAX_JOINTS = 128  # of one arm
MAX_VECTOR_VALUES = MAX_ARMS * MAX_JOINTS
MAX_FPS = 240  # of the dataset's rows
MAX_CAMERAS = 16
MAX_CAMERA_FPS = 1000
SHORTEST_SIDE, LONGEST_SIDE = 16, 4096  # of any camera's pictures, in pixels
