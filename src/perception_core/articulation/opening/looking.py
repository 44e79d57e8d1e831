"""The opening skill's two looks: for the object beforehand, and at the result."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Protocol, cast

import numpy as np

from perception_core.arm.motions import Motions, Piece
from perception_core.arm.skill import Step
from perception_core.articulation.opening.sighting import seen_opening
from perception_core.articulation.opening.target import Target
from perception_core.camera.rgbd import RgbdFrame
from perception_core.errors import InputError
from perception_core.outcome import Code, SkillError

_PATIENCE, _LOOKS, _STILL = 5.0, 4, 0.004

Sighting = Callable[[RgbdFrame], Target]


class Shot(Protocol):
    """A frame that is decoded only when asked for, off the supervisor's thread."""

    @property
    def time(self) -> float: ...

    def frame(self) -> RgbdFrame: ...


def find_target(do: Motions, sight: Sighting) -> Piece[Target]:
    """Look until two frames agree: a hand may still be putting the object down."""
    last, failure = None, None
    for _ in range(_LOOKS):
        if (shot := (yield from _next_shot(do))) is None:
            raise SkillError(Code.CAMERA_LOST, "no new RGB-D frame arrives; check the camera and the clocks")
        found = yield from do.compute("looking", partial(_try_sight, sight, shot))
        if isinstance(found, SkillError):
            failure = found
        elif last is not None and _agree(last, found):
            return found
        else:
            last = found
    raise failure or SkillError(Code.NO_OBJECT, "the object or its outline does not keep still")


def look_back(do: Motions, target: Target) -> Piece[float | None]:
    """How far open the camera sees the part. None if it cannot tell, which must not undo a finished opening."""

    def measure(shot: Shot) -> float | None:
        with suppress(InputError):
            return seen_opening(shot.frame(), target)
        return None

    shot = (yield from _next_shot(do)) if target.marker else None
    return None if shot is None else (yield from do.compute("looking", partial(measure, shot)))


def _next_shot(do: Motions) -> Piece[Shot | None]:
    began = do.seen.time
    while (shot := do.seen.percept) is None or not 0 <= shot.time - began <= _PATIENCE:
        if do.seen.time > began + _PATIENCE:
            return None
        yield from do.step(Step("looking"))
    return cast(Shot, shot)


def _try_sight(sight: Sighting, shot: Shot) -> Target | SkillError:
    try:
        return sight(shot.frame())
    except SkillError as error:
        return error
    except InputError as error:
        return SkillError(Code.CAMERA_LOST, str(error))


def _agree(first: Target, second: Target) -> bool:
    gaps = np.linalg.norm(first.corners[:, None] - second.corners, axis=2).min(axis=0)
    return bool(max(*gaps, np.linalg.norm(first.grasp_point - second.grasp_point)) < _STILL)
