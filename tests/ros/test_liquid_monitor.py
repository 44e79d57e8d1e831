from unittest.mock import Mock

import numpy as np
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header

from perception.nodes.liquid_monitor import LiquidMonitor, Settings


def test_an_unknown_distortion_costs_the_position_but_not_the_focal_length():
    info = CameraInfo(width=64, height=48, k=[60.0, 0, 32, 0, 60, 24, 0, 0, 1], distortion_model="ftheta", d=[0.9])
    monitor = Mock(settings=Settings())
    monitor._infos.take.return_value = [info]
    monitor._estimator.measure.return_value = Mock(
        fill=0.5, surface_row=1, cup_box=None, confidence=1, rim_row=0, bottom_row=2
    )
    LiquidMonitor.process(monitor, np.zeros((48, 64, 3), np.uint8), Header())
    assert monitor._estimator.measure.call_args.args[2] == 60
    assert "'ftheta'" in monitor._levels.publish.call_args.args[0].why_unplaced
