"""The seven manipulations and four long scenarios, performed a little differently every time."""

from collections.abc import Callable, Sequence

import numpy as np

from perception_core.errors import InputError
from perception_sim.cloth.labels import label_frames
from perception_sim.cloth.motion import Motion
from perception_sim.cloth.physics import ClothWorld, Fabric

BOTH = (0, 1)
CORNERS = (0, -1)  # each hand's column
OUTWARD = np.array([[-1.0, 0, 0], [1.0, 0, 0]])
UP = np.array([0, 0, 1.0])
AWAY = np.array([0, 1.0, 0])


class Performer:
    """Two hands at work. `sloppiness` scales every error of aim; `pace` stretches every movement."""

    def __init__(self, world: ClothWorld, rng: np.random.Generator, sloppiness: float, pace: float) -> None:
        self.world, self.rng, self.sloppiness, self.pace = world, rng, sloppiness, pace
        self.fabric = world.fabric
        self.hand = int(rng.integers(2))  # the one that works alone
        world.hands[:] = self._resting_places()

    def _resting_places(self) -> np.ndarray:
        centre = self.world.vertices.mean(axis=(0, 1)) * [1, 1, 0]
        return centre + OUTWARD * (self.fabric.width / 2 + 0.14) + UP * self.rng.uniform(0.1, 0.22, (2, 1))

    def _error(self, metres: float) -> np.ndarray:
        return self.rng.normal(0, metres * self.sloppiness, (2, 3)) * [1, 1, 0]

    def _slack(self) -> np.ndarray:
        """Hands that drift together let the edge between them sag."""
        return -OUTWARD * self.fabric.width * self.sloppiness * 0.2 * self.rng.random() ** 2

    def _move(
        self, targets: np.ndarray, seconds: float, hands: Sequence[int] = BOTH, bulge: np.ndarray | float = 0.0
    ) -> None:
        moving = np.isin(BOTH, hands)[:, None]
        self.world.move(np.where(moving, targets, self.world.hands), seconds * self.pace, bulge * moving)

    def take(self, hands: Sequence[int] = BOTH, columns: Sequence[int] = CORNERS) -> None:
        self._move(self.world.vertices[0, list(columns)], 0.6, hands)
        for hand in hands:
            self.world.pinch(hand, columns[hand])
        self._move(self.world.hands + UP * self.rng.uniform(0.015, 0.04, (2, 1)), 0.25, hands)

    def let_go(self, seconds: float = 0.8) -> None:
        for hand in BOTH:
            self.world.release(hand)
        self._move(self._resting_places(), seconds)
        self.world.wait(0.3 * self.pace)

    def _far_corners(self) -> np.ndarray:
        short = AWAY * self.fabric.depth * self.sloppiness * abs(self.rng.normal(0, 0.03))
        return self.world.vertices[-1, list(CORNERS)] * [1, 1, 0] - short + self._error(0.012) + UP * 0.02

    def fold_over(self) -> None:
        """Carry the held edge onto the far one."""
        reach = self.fabric.depth * self.rng.uniform(0.2, 0.48) - self.world.hands[:, 2].mean() / 2
        tilt = 1 + self.rng.normal(0, 0.1 * self.sloppiness, (2, 1))
        self._move(self._far_corners(), 1.7, bulge=UP * max(reach, 0) * tilt + self._slack())
        self._move(self._far_corners(), 0.3)  # the lower layer has been dragged along a little
        self.let_go()

    def raise_both(self) -> None:
        height = self.fabric.depth + self.rng.uniform(0.08, 0.25) + self.rng.normal(0, 0.02 * self.sloppiness, (2, 1))
        slack = self._slack()
        drift = AWAY * self.fabric.depth * self.rng.uniform(0.3, 0.9)
        self._move(self.world.hands * [1, 1, 0] + drift + slack + UP * height, 1.8, bulge=slack / 2)
        self._move(self.world.hands + self._error(0.015) + UP * 0.02, 0.7)

    def start_lifted(self) -> None:
        self.take()
        self.raise_both()
        self.world.frames.clear()
        self.world.wait(0.8 * self.pace)

    def lower(self, share: float) -> None:
        """Touch down, then draw the held edge back until `share` of the cloth lies on the table."""
        taut = OUTWARD * self.fabric.width * 0.495 + self.world.hands.mean(axis=0) * [0, 1, 0]
        self._move(taut + UP * (self.fabric.depth + 0.02), 0.8)
        self.world.wait(0.4)  # a swinging edge would catch on the table and tuck under
        height = max(0.02, self.fabric.depth * (1 - share))
        self._move(taut - AWAY * self.fabric.depth * share * 1.35 + UP * height, 1.9 * share, bulge=-AWAY * 0.06)

    def lay_flat(self) -> None:
        self.start_lifted()
        self.lower(1.0)
        self.let_go()

    def fold_two_hands(self) -> None:
        self.take()
        self.fold_over()

    def lift_two_hands(self) -> None:
        self.take()
        self.raise_both()

    def fold_sideways(self) -> None:
        """One hand flicks the edge over. A low pull on the free corner stands in for the flick."""
        self.take([self.hand])
        working = (np.arange(2) == self.hand)[:, None]
        far, near = self._far_corners(), self.world.vertices[0, list(CORNERS)]
        height = self.fabric.depth * self.rng.uniform(0.15, 0.35)
        self._move(near + (far - near) * 0.3 + UP * height - OUTWARD * 0.03, 0.7, [self.hand])
        other = 1 - self.hand
        resting, first = self.world.hands[other].copy(), len(self.world.frames)
        self.world.pinch(other, CORNERS[other])
        self.world.guided[other] = True
        self._move(self.world.hands + AWAY * 0.02 + UP * 0.025, 0.15, [other])
        trailing = -OUTWARD * self.fabric.width * self.rng.uniform(0, 0.12) + UP * height * 0.45
        self._move(far, 1.0, bulge=np.where(working, UP * height * 0.7, trailing))
        self._move(self._far_corners() + ~working * self._error(0.015), 0.3)
        self.world.release(other)
        self.world.hands[other] = resting
        for _, hands, _ in self.world.frames[first:]:
            hands[other] = resting
        self.world.wait(0.4)
        self.let_go()

    def fold_diagonally(self) -> None:
        self.take([self.hand])
        height = self.fabric.diagonal * self.rng.uniform(0.18, 0.42)
        self._move(self._far_corners()[::-1], 1.8, [self.hand], UP * height + self._error(0.02))
        self._move(self._far_corners()[::-1], 0.3, [self.hand])
        self.let_go()

    def _raise_corner(self, share: float) -> None:
        self.take([self.hand])
        over = self.world.hands * [1, 1, 0] * self.rng.uniform(-0.3, 0.8) + self._error(0.05)
        self._move(over + UP * self.fabric.diagonal * share, 2.0, [self.hand], self._error(0.04))

    def drop(self) -> None:
        self._raise_corner(self.rng.uniform(0.62, 1.0))
        if self.rng.random() < 0.5:
            lowered = self.world.hands * [1, 1, self.rng.uniform(0.25, 0.7)] + self._error(0.06)
            self._move(lowered, 0.7, [self.hand])
        self.let_go(1.0)

    def lift_one_hand(self) -> None:
        self._raise_corner(self.rng.uniform(1.15, 1.35))
        self._move(self.world.hands + self._error(0.03), 0.9, [self.hand])

    def edge_grasp(self) -> None:
        columns = list(CORNERS)
        inward = round((self.world.columns - 1) * self.rng.uniform(0.3, 0.68))
        columns[self.hand] = inward if self.hand == 0 else -1 - inward
        self.take(BOTH, columns)
        height = self.fabric.depth * self.rng.uniform(0.25, 0.7)
        shift = AWAY * height * self.rng.uniform(0, 0.9) + UP * height + self._slack() / 3 + self._error(0.01)
        self._move(self.world.hands + shift, 1.3)
        self.world.wait(0.3)

    def trace_edge(self) -> None:
        """Slide the hand that holds the middle of the edge out to its corner."""
        step, spacing = 2 * self.hand - 1, self.fabric.width / (self.world.columns - 1)
        while 0 < self.world.grasps[self.hand] < self.world.columns - 1:
            target = self.world.hands + OUTWARD * spacing * 0.95
            self.world.pinch(self.hand, self.world.grasps[self.hand] + step)
            self._move(target, 0.15, [self.hand])

    def lower_half(self) -> None:
        self.start_lifted()
        self.lower(self.rng.uniform(0.5, 0.6))


SCRIPTS: dict[str, tuple[Callable[[Performer], None], ...]] = {
    "fold_sideways": (Performer.fold_sideways,),
    "fold_diagonally": (Performer.fold_diagonally,),
    "drop": (Performer.drop,),
    "lift_one_hand": (Performer.lift_one_hand,),
    "fold_two_hands": (Performer.fold_two_hands,),
    "lift_two_hands": (Performer.lift_two_hands,),
    "edge_grasp": (Performer.edge_grasp,),
    "P1": (Performer.lower_half, Performer.fold_over),
    "P2": (Performer.lay_flat, Performer.fold_two_hands),
    "P3": (Performer.lay_flat, Performer.edge_grasp, Performer.trace_edge, Performer.fold_over),
    "P4": (Performer.lay_flat, Performer.fold_diagonally),
}
NEEDS_SQUARE = ("fold_diagonally", "P4")


# Scripts whose states occur nowhere else come more than once.
TRAINING_MIX = (*SCRIPTS, "drop", "drop", "drop", "fold_diagonally", "edge_grasp", "lift_one_hand")
SNAPSHOTS_HELD, SNAPSHOTS_RESTING = 8, 6


def perform(
    script: str, rng: np.random.Generator, fabric: Fabric | None = None, sloppiness: float = 1.0, pace: float = 1.0
) -> Motion:
    """Simulate one script, on a random fabric unless one is given."""
    if script not in SCRIPTS:
        raise InputError(f"There is no cloth scenario '{script}'; choose one of {', '.join(SCRIPTS)}.")
    world = ClothWorld(fabric or Fabric.sample(rng, square=script in NEEDS_SQUARE))
    performer = Performer(world, rng, sloppiness, pace)
    for step in SCRIPTS[script]:
        step(performer)
    vertices, hands, grasps = (np.stack(column) for column in zip(*world.frames, strict=True))
    return Motion(vertices.astype(np.float32), hands.astype(np.float32), grasps >= 0, *label_frames(vertices, grasps))


def snapshots(rng: np.random.Generator) -> list[Motion]:
    """Perform every script on a cloth of its own, and keep a few clear frames of each state that it passes."""
    kept = []
    for script in TRAINING_MIX:
        motion = perform(script, rng, sloppiness=rng.uniform(0.2, 1.6), pace=rng.uniform(0.75, 1.15))
        frames: list[int] = []
        for state in np.unique(motion.states[motion.clear]):
            candidates = np.flatnonzero(motion.clear & (motion.states == state))
            count = SNAPSHOTS_HELD if motion.holding[candidates[0]].any() else SNAPSHOTS_RESTING
            frames.extend(rng.permutation(candidates)[:count])
        kept.append(motion.select(np.sort(frames)))
    return kept
