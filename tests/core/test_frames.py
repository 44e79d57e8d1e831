import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from perception_core.errors import InputError
from perception_core.frames import TransformBuffer
from perception_core.geometry import transform


def test_frames_are_joined_through_their_common_root():
    frames = TransformBuffer()
    frames.add("world", "base", transform((1, 0, 0), Rotation.from_euler("z", np.pi / 2)))
    frames.add("/world", "camera_link", transform((1, 2, 0)))
    frames.add("camera_link", "optical", transform((0, 0, 3)))
    np.testing.assert_allclose(frames.pose("base", "optical")[:3, 3], (2, 0, 3), atol=1e-12)


def test_a_missing_link_is_named_and_a_loop_is_refused():
    frames = TransformBuffer()
    frames.add("camera_link", "optical", np.eye(4))
    with pytest.raises(InputError, match="'base' to 'camera_link'"):
        frames.pose("base", "optical")
    frames.add("optical", "camera_link", np.eye(4))
    with pytest.raises(InputError, match="loop"):
        frames.pose("base", "optical")
