"""A stand-in for a camera that watches two people or robots handle a cloth."""

import cv2
import numpy as np

from perception_core.cloth.states import STATES
from perception_core.errors import InputError
from perception_sim.appearance import Appearance
from perception_sim.cloth.arms import Arm
from perception_sim.cloth.dataset import Stream
from perception_sim.cloth.motion import FRAME_RATE
from perception_sim.cloth.patterns import Textile
from perception_sim.cloth.physics import Fabric
from perception_sim.cloth.renderer import Renderer
from perception_sim.cloth.scripts import perform
from perception_sim.cloth.stage import Stage
from perception_sim.cloth.view import look_at

_MOST_PIXELS_DRAWN = 512 * 384  # larger frames are scaled up, so that a software rasteriser keeps pace
_LARGEST_SIDE = 4096
_PACE = 1.4
_PAUSE = 1.0  # s on the last frame, before the scenario starts again


class ClothCamera:
    """One cloth, scene and performance of `scenario` for each `seed`, none of them met in training.

    `arms` is one of `arms.KINDS`. Use it from one thread at a time.
    """

    def __init__(
        self, seed: int, size: tuple[int, int] = (640, 480), scenario: str = "P2", arms: str = "tongs"
    ) -> None:
        if seed < 0 or not all(16 <= side <= _LARGEST_SIDE for side in size):
            raise InputError(f"the cloth camera needs a seed of 0 or more and sides of 16 to {_LARGEST_SIDE} pixels")
        rng = np.random.default_rng([Stream.CAMERA, seed])
        side = rng.uniform(0.42, 0.5)
        self._fabric, self._rng, self._arms = Fabric(side, side, bending=10 ** rng.uniform(-5.2, -4.7)), rng, arms
        self.perform(scenario)
        self.vertical_fov = float(np.radians(42))
        everywhere = self._motion.vertices.reshape(-1, 3)
        focal = np.array([size[1] / size[0], 1]) / np.tan(self.vertical_fov / 2)
        distance = 1.6 * max(1, size[1] / size[0])
        self._view = look_at(np.array([0, 0, 0.27]), rng.normal(0, 0.06), rng.uniform(0.38, 0.52), distance, focal)
        shrink = min(1, (_MOST_PIXELS_DRAWN / (size[0] * size[1])) ** 0.5)
        self._size, self._drawn_size = size, (round(size[0] * shrink), round(size[1] * shrink))
        self._renderer = Renderer(self._drawn_size, lights=2, contact_taps=3, jitter=False, tile=384)
        appearance = Appearance()
        self._stage = Stage.sample(rng, appearance, everywhere - self._centre, self._drawn_size, 2, roomy=True)
        self._arm_seeds = rng.integers(1 << 30, size=2).tolist()
        with self._renderer.context:
            self._renderer.dress(self._stage, Textile.sample(rng, appearance))

    def perform(self, scenario: str) -> None:
        """Play a new performance of `scenario` from now on, with the same cloth in the same scene."""
        self._motion = perform(scenario, self._rng, self._fabric, sloppiness=0.4, pace=_PACE)
        self.duration = len(self._motion) / FRAME_RATE + _PAUSE
        everywhere = self._motion.vertices.reshape(-1, 3)
        self._centre = (everywhere.min(axis=0) + everywhere.max(axis=0)) / 2 * [1, 1, 0]

    def frame(self, seconds: float) -> tuple[np.ndarray, str]:
        """The RGB frame at that time, and the true state, which is for scoring alone."""
        motion = self._motion
        index = min(int(seconds % self.duration * FRAME_RATE), len(motion) - 1)
        solids = self._stage.furniture.copy()
        for hand, seed in enumerate(self._arm_seeds):
            tip = motion.hands[index, hand] - self._centre
            Arm(seed, self._arms, tip, 2 * hand - 1, bool(motion.holding[index, hand])).add_to(solids)
        with self._renderer.context:
            rgb, _ = self._renderer.draw(self._view, self._drawn_size, solids, motion.vertices[index] - self._centre)
        return cv2.resize(rgb, self._size), STATES[motion.states[index]]

    def close(self) -> None:
        self._renderer.close()
