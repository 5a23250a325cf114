"""Reads one episode of anybody's LeRobot dataset, as a robot's streams, cameras and text.

lerobot's own loader decides what a dataset holds. Whatever a project cannot hold as it is gets a
line in `notes`, and whatever is missing or damaged is refused. Start reading at `source.py`.
"""
