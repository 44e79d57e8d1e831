import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from perception_core.errors import InputError
from perception_core.frames import ForgottenError, TransformBuffer
from perception_core.geometry import transform
from perception_core.recordings.messages import build_header, build_tf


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


def sliding(*times):
    frames = TransformBuffer()
    for time in times:
        frames.add("world", "hand", transform((time, 0, 0), Rotation.from_euler("z", 3.0 + time)), time)
    frames.add("hand", "color", transform((0, 0, 1)))
    frames.add("hand", "depth", transform((0, 2, 1)))
    return frames


def test_a_moving_frame_is_interpolated_the_short_way_round_whatever_the_order_of_arrival():
    expected = transform((0.15, 0, 1), Rotation.from_euler("z", 3.15))
    np.testing.assert_allclose(sliding(0.0, 0.4, 0.2).pose("world", "color", 0.15), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("time", "kind", "cause"),
    [
        (0.99, ForgottenError, "begins"),
        (2.0, ForgottenError, "pauses"),
        (3.01, InputError, "ends"),
        (None, InputError, "moves"),
    ],
)
def test_a_pose_is_never_made_up(time, kind, cause):
    with pytest.raises(InputError, match=f"'world' to 'hand' {cause}") as error:
        sliding(1.0, 1.1, 3.0).pose("world", "color", time)
    assert error.type is kind


def test_a_still_frame_may_be_published_seldom():
    frames = TransformBuffer()
    for time in (0, 5):
        frames.add("world", "camera", transform((1, 0, 0)), time)
    assert frames.pose("world", "camera", 2)[0, 3] == pytest.approx(1)


def test_two_frames_on_one_hand_need_no_pose_of_the_hand():
    np.testing.assert_allclose(sliding(1.0).pose("color", "depth", 99.0)[:3, 3], (0, 2, 0))


def test_history_is_bounded_and_starts_again_when_the_clock_does():
    frames = sliding(*np.arange(100, 120, 0.25))
    assert frames.pose("world", "hand", 110.1)[0, 3] == pytest.approx(110.1)
    with pytest.raises(ForgottenError):
        frames.pose("world", "hand", 105)
    frames.add("world", "hand", np.eye(4), 1.0)
    np.testing.assert_allclose(frames.pose("world", "hand", 1.0), np.eye(4))
    with pytest.raises(InputError, match="ends"):
        frames.pose("world", "hand", 110.1)


def test_an_invalid_transform_spoils_only_the_chain_that_needs_it():
    frames, message = sliding(1.0), build_tf(build_header(0, "hand"), "tool", np.eye(4))
    message.transforms[0].transform.rotation.w = 0.0
    frames.add_message(message, static=True)
    assert frames.pose("hand", "color")[2, 3] == 1
    with pytest.raises(InputError, match="'tool' is not a valid pose"):
        frames.pose("hand", "tool")
