"""`umi_daemon.deploy` as a robot has it: from the source tree, beside lerobot's own libraries."""

import cv2
import numpy as np

from umi_daemon.deploy import Deployment


def fed(dataset, samples):
    deployment = Deployment(dataset)
    for slot in deployment.cameras:
        for time_s, jpeg in samples["frames"][slot]:
            rgb = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)
            deployment.add_frame(slot, rgb, time_s)
    for hand in deployment.hands:
        for time_s, pose, width_m in samples["hands"][hand]:
            deployment.add_pose(hand, pose, time_s)
            deployment.add_width(hand, width_m, time_s)
    return deployment


def inputs(dataset, samples, instruction, rows):
    return fed(dataset, samples).observe(instruction, rows=rows).inputs
