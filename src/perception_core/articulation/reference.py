"""The reference-frame rule: learned from where a fitted axis lies on one outline, and applied to another."""

from typing import Literal, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from perception_core.articulation.motion import Hinge, Motion, Replay, Slide
from perception_core.articulation.task import Edge, FrameRule, Task
from perception_core.errors import FrameError
from perception_core.geometry import Floats, moved, transform, unit

_CLEARLY_LONGER = 1.1
_CLEARLY_NEARER = 0.02
_MOST_SKEW, _FARTHEST = np.radians(12), 0.025
_USUAL_OFFSET = 0.004
"""Hinges lie about this close to an edge, so an uncertain fit is drawn towards it."""
_SMALLEST_RADIUS = 0.03
_CROOKED = np.radians(8)


class Hold(NamedTuple):
    """Where the part is gripped."""

    foot: Floats
    """On the face, under the grasp."""
    ridge: Floats | None
    """The direction of the tab or handle; None with no marker."""


class _Side(NamedTuple):
    """An edge of an outline, with the cues that `Edge` names."""

    frame: Floats
    """On the edge, level with the grasp. x points into the face, y along the edge and z out of the face."""
    cues: dict[str, str]


def _sides(corners: Floats, hold: Hold) -> list[_Side]:
    """`corners` run counter-clockwise, seen from outside."""
    steps = np.roll(corners, -1, axis=0) - corners
    normal, lengths, sides = unit(np.cross(steps[0], steps[1])), np.linalg.norm(steps, axis=1), []
    inwards = np.cross(normal, unit(steps))
    reaches = ((hold.foot - corners) * inwards).sum(axis=1)
    for index, inward in enumerate(inwards):
        frame, reach, along = np.eye(4), np.roll(reaches, -index), np.cross(normal, inward)
        origin = corners[index] + along * ((hold.foot - corners[index]) @ along)
        frame[:3] = np.column_stack([inward, along, normal, origin])
        longer = np.log(lengths[index] / lengths[index - 1]) / np.log(_CLEARLY_LONGER)
        nearer = (reach[1::2].min() - reach[::2].min()) / _CLEARLY_NEARER
        aligned = 0.0 if hold.ridge is None else 4 * (2 * (hold.ridge @ along) ** 2 - 1)
        cues = {
            "side": "far" if reach[0] > reach[2] else "near",
            "length": _verdict(longer, "long", "short"),
            "ridge": _verdict(aligned, "along", "across"),
            "grasp_edge": _verdict(nearer, "parallel", "crossing"),
        }
        sides.append(_Side(frame, cues))
    return sides


def _verdict(evidence: float, positive: str, negative: str) -> str:
    return "either" if abs(evidence) < 1 else positive if evidence > 0 else negative


def facing(normal: Floats) -> Literal["up", "sideways", "down"]:
    """In a world whose z axis points up."""
    return "sideways" if abs(normal[2]) < np.sqrt(0.5) else "up" if normal[2] > 0 else "down"


def squared_up(world_T_marker: Floats, corners: Floats) -> Floats:
    """The marker laid in the face's plane, which is known better, and square to the edges if it is nearly so."""
    along, across = unit(corners[[1, 3]] - corners[0])
    turn = np.arctan2(world_T_marker[:3, 0] @ across, world_T_marker[:3, 0] @ along)
    square = np.round(turn / (np.pi / 2)) * np.pi / 2
    face = Rotation.from_matrix(np.column_stack([along, across, np.cross(along, across)]))
    centre, normal = world_T_marker[:3, 3], np.cross(along, across)
    centre = centre - normal * ((centre - corners[0]) @ normal)
    return transform(centre, face * Rotation.from_euler("z", square if abs(turn - square) < _CROOKED else turn))


def learn_edge(corners: Floats, hold: Hold | None, hinge: Hinge, axis_sd: float) -> Edge:
    """With no `hold`, the grasp is taken to be at the middle of the edge opposite the axis. Raises FrameError."""
    centre = corners.mean(axis=0)
    foot = centre + 0.8 * hinge.spoke(centre)
    sides = [side for side in _sides(corners, hold or Hold(foot, None)) if _is_along(side, hinge)]
    offsets = [-hinge.spoke(side.frame[:3, 3]) @ side.frame[:3, :3] for side in sides]
    gaps = [float(np.linalg.norm(offset)) for offset in offsets]
    if not sides or min(gaps) > _FARTHEST:
        found = f"lies {1000 * min(gaps):.0f} mm from the nearest" if sides else "is parallel to no"
        raise FrameError(f"the fitted axis {found} edge of the outline; the object may have shifted as it opened")
    side, offset = sides[best := int(np.argmin(gaps))], offsets[best]
    offset = offset * _USUAL_OFFSET**2 / (_USUAL_OFFSET**2 + axis_sd**2)
    opens = "out" if hinge.direction @ side.frame[:3, 1] < 0 else "in"
    return Edge.model_validate({**side.cues, "inward": offset[0], "below": -offset[2], "opens": opens})


def _is_along(side: _Side, hinge: Hinge) -> bool:
    return bool(abs(side.frame[:3, 1] @ hinge.direction) > np.cos(_MOST_SKEW))


def place_frame(task: Task, corners: Floats, base_T_marker: Floats, hold: Hold) -> tuple[Floats, Motion]:
    """The reference frame on a new object, and the motion in it. Raises FrameError."""
    rule: FrameRule = task.frame
    if rule.edge is not None:
        frame = _chosen_side(rule.edge, _sides(corners, hold), task.grasp.ridge == "tab").frame
        frame[:3, 3] = moved(frame, (rule.edge.inward, 0, -rule.edge.below))
        hinge = Hinge(frame[:3, 3].copy(), frame[:3, 1] * (-1 if rule.edge.opens == "out" else 1))
        if (radius := np.linalg.norm(hinge.spoke(hold.foot))) < _SMALLEST_RADIUS:
            raise FrameError(f"the grasp is only {1000 * radius:.0f} mm from the axis; move it to the other edge")
        return frame, hinge
    frame = base_T_marker.copy()
    frame[:3, 3] = hold.foot
    if rule.axis is None:
        return frame, Replay(base_T_marker, np.array([pose.matrix() for pose in rule.path or ()]))
    direction = unit(base_T_marker[:3, :3] @ rule.axis.direction)
    if task.model.type == "prismatic":
        return frame, Slide(direction)
    frame[:3, 3] = moved(base_T_marker, rule.axis.point)
    return frame, Hinge(frame[:3, 3].copy(), direction)


def _chosen_side(edge: Edge, sides: list[_Side], by_tab: bool) -> _Side:
    # A tab always stands across the hinge, whatever the book's shape.
    weights = dict.fromkeys(sides[0].cues, 1) | {"ridge": 3 if by_tab else 1}

    def votes(side: _Side) -> int:
        pairs = [(getattr(edge, cue), answer, weights[cue]) for cue, answer in side.cues.items()]
        return sum(weight if wish == fact else -weight for wish, fact, weight in pairs if "either" not in (wish, fact))

    ranked = sorted((side for side in sides if side.cues["side"] == edge.side), key=votes, reverse=True)
    if len(ranked) != 2 or votes(ranked[0]) == votes(ranked[1]):
        raise FrameError("two edges suit the task's rule alike; put the grasp at the middle of the edge that opens")
    return ranked[0]
