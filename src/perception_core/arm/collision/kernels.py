"""Compiled distances between the arm's spheres and everything else.

A scene is one flat array, so that an IK term can carry it: five counts, then five tables.

| Table   | Row                                                                                      |
| spheres | centre (3), radius; in their body's frame                                                |
| bodies  | frame (-1 for the base), first and end sphere, bounding sphere (4)                       |
| pairs   | two bodies that must not touch                                                           |
| shapes  | kind, shape_T_base (3x4), half size (3), rounding                                        |
| cells   | first and end point, then the lower and upper corner of their box; the points follow     |
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from perception_core.arm import vectors as v
from perception_core.arm.chain import place_frames
from perception_core.arm.compiled import helper, kernel
from perception_core.arm.vectors import ZERO, Vector
from perception_core.geometry import Floats

BOX, CYLINDER, ROOM = range(3)
CLOUD = -1
POINT_RADIUS = 0.01
"""A cloud's point stands for the surface around it."""
_FURTHEST_LOOK = 0.12
_WIDTHS = (4, 7, 2, 17, 8)


class Contact(NamedTuple):
    distance: float
    point: Vector
    """The centre of the nearest sphere, in the base frame."""
    away: Vector
    """The direction in which moving it adds distance."""
    other: int
    """The shape's number or CLOUD. Unused between bodies."""


@helper
def count(scene: Floats, table: int) -> int:
    return int(scene[table])


@helper
def _start(scene: Floats, table: int) -> int:
    start = len(_WIDTHS)
    for earlier in range(table):
        start += count(scene, earlier) * _WIDTHS[earlier]
    return start


@helper
def body_row(scene: Floats, body: int) -> int:
    return _start(scene, 1) + 7 * body


@helper
def pair_bodies(scene: Floats, pair: int) -> tuple[int, int]:
    at = _start(scene, 2) + 2 * pair
    return int(scene[at]), int(scene[at + 1])


@helper
def _placed(scene: Floats, frames: Floats, body: int, at: int) -> Vector:
    """The centre stored at `at`, for the body whose row is at `body`."""
    return v.moved(frames[int(scene[body])], v.read(scene, at)) if scene[body] >= 0 else v.read(scene, at)


@helper
def _sphere_rows(scene: Floats, body: int) -> range:
    return range(len(_WIDTHS) + 4 * int(scene[body + 1]), len(_WIDTHS) + 4 * int(scene[body + 2]), 4)


@helper
def _to_shape(scene: Floats, at: int, point: Vector) -> tuple[float, Vector]:
    """The signed distance to a shape, and its gradient."""
    ex, ey, ez = v.read(scene, at + 1), v.read(scene, at + 5), v.read(scene, at + 9)
    x, y, z = v.dot(ex, point) + scene[at + 4], v.dot(ey, point) + scene[at + 8], v.dot(ez, point) + scene[at + 12]
    a, b, c = abs(x) - scene[at + 13], abs(y) - scene[at + 14], abs(z) - scene[at + 15]
    if scene[at] == CYLINDER:
        a, b, ex = math.hypot(x, y) - scene[at + 13], -1e9, v.direction(v.plus(v.times(ex, x), v.times(ey, y)))
    else:
        ex, ey = v.times(ex, math.copysign(1, x)), v.times(ey, math.copysign(1, y))
    ez = v.times(ez, math.copysign(1, z))
    distance = max(a, b, c)
    if distance > 0:
        outwards = v.plus(v.plus(v.times(ex, max(a, 0.0)), v.times(ey, max(b, 0.0))), v.times(ez, max(c, 0.0)))
        distance = v.length(outwards)
        outwards = v.times(outwards, 1 / distance)
    else:
        outwards = ex if distance == a else ey if distance == b else ez
    return (-distance, v.times(outwards, -1.0)) if scene[at] == ROOM else (distance - scene[at + 16], outwards)


@helper
def _to_cell(scene: Floats, at: int, point: Vector) -> float:
    squared = 0.0
    for axis in range(3):
        squared += max(scene[at + 2 + axis] - point[axis], point[axis] - scene[at + 5 + axis], 0.0) ** 2
    return math.sqrt(squared) - POINT_RADIUS


@helper
def nearest_obstacle(scene: Floats, frames: Floats, body: int, within: float) -> Contact:
    """For one body. If nothing is nearer than `within`, that is the distance returned."""
    body = body_row(scene, body)
    bound, reach = _placed(scene, frames, body, body + 3), scene[body + 6]
    nearest = Contact(within, ZERO, ZERO, CLOUD)
    shapes, cells, points = _start(scene, 3), _start(scene, 4), _start(scene, 5)
    for shape in range(count(scene, 3)):
        if _to_shape(scene, shapes + 17 * shape, bound)[0] - reach < nearest.distance:
            for sphere in _sphere_rows(scene, body):
                centre = _placed(scene, frames, body, sphere)
                distance, away = _to_shape(scene, shapes + 17 * shape, centre)
                if distance - scene[sphere + 3] < nearest.distance:
                    nearest = Contact(distance - scene[sphere + 3], centre, away, shape)
    for cell in range(cells, points, 8):
        if _to_cell(scene, cell, bound) - reach < nearest.distance:
            for sphere in _sphere_rows(scene, body):
                centre, radius = _placed(scene, frames, body, sphere), scene[sphere + 3]
                if _to_cell(scene, cell, centre) - radius < nearest.distance:
                    for point in range(points + 3 * int(scene[cell]), points + 3 * int(scene[cell + 1]), 3):
                        offset = v.minus(centre, v.read(scene, point))
                        distance = v.length(offset) - radius - POINT_RADIUS
                        if distance < nearest.distance:
                            nearest = Contact(distance, centre, v.direction(offset), CLOUD)
    return nearest


@helper
def nearest_between(scene: Floats, frames: Floats, pair: int, within: float) -> Contact:
    """For one pair of bodies. The contact is on the second."""
    first, second = pair_bodies(scene, pair)
    first, second = body_row(scene, first), body_row(scene, second)
    bound, reach = _placed(scene, frames, first, first + 3), scene[first + 6]
    nearest = Contact(within, ZERO, ZERO, 0)
    if v.length(v.minus(_placed(scene, frames, second, second + 3), bound)) - reach - scene[second + 6] < within:
        for sphere in _sphere_rows(scene, second):
            centre, radius = _placed(scene, frames, second, sphere), scene[sphere + 3]
            if v.length(v.minus(centre, bound)) - reach - radius < nearest.distance:
                for other in _sphere_rows(scene, first):
                    offset = v.minus(centre, _placed(scene, frames, first, other))
                    distance = v.length(offset) - radius - scene[other + 3]
                    if distance < nearest.distance:
                        nearest = Contact(distance, centre, v.direction(offset), 0)
    return nearest


@kernel
def least_clearance(scene: Floats, frames: Floats, within: float) -> tuple[float, int, int, bool]:
    """Over poses (m, n + 1, 4, 4): the distance, the body, the shape or other body, and whether that is a body."""
    least = (within, 0, 0, False)
    for pose in range(len(frames)):
        # The base is bolted where it is, whatever it touches.
        for body in range(1, count(scene, 1)):
            contact = nearest_obstacle(scene, frames[pose], body, least[0])
            if contact.distance < least[0]:
                least = (contact.distance, body, contact.other, False)
        for pair in range(count(scene, 2)):
            distance = nearest_between(scene, frames[pose], pair, least[0]).distance
            if distance < least[0]:
                first, second = pair_bodies(scene, pair)
                least = (distance, second, first, True)
    return least


@kernel
def segment_is_clear(
    scene: Floats,
    offsets: Floats,
    sliding: NDArray[np.bool_],
    levers: Floats,
    start: Floats,
    end: Floats,
    margin: float,
) -> bool:
    """Whether a straight move in joint space keeps `margin` everywhere, not just at samples.

    `levers` (bodies, n) bounds how far a body's spheres move for each unit of each joint. So from each pose, the arm
    can advance by its spare distance over its greatest speed and touch nothing. It may refuse within 1.5 margins.
    """
    bodies, joints = count(scene, 1), len(start)
    frames, positions, speeds = np.empty((joints + 1, 4, 4)), np.empty(joints), np.zeros((bodies, joints + 1))
    for body in range(bodies):
        for joint in range(joints - 1, -1, -1):
            # Column j: the speed that joints j and later give the body.
            speeds[body, joint] = speeds[body, joint + 1] + levers[body, joint] * abs(end[joint] - start[joint])
    # Each body and pair is looked at again only where what is known of it runs out.
    clear_until = np.zeros(bodies + count(scene, 2))
    share, probes = 0.0, 0
    while share <= 1:
        # Most segments that a planner tries are blocked, and cheap looks at the end and the middle tell that soonest.
        probing = probes < 2
        at, probes = 1 / (probes + 1) if probing else share, probes + 1
        for joint in range(joints):
            positions[joint] = start[joint] + at * (end[joint] - start[joint])
        place_frames(offsets, sliding, positions, frames)
        share = 2.0
        for check in range(len(clear_until) - 1, 0, -1):
            if clear_until[check] <= at:
                first, second = (0, check) if check < bodies else pair_bodies(scene, check - bodies)
                speed = speeds[second, int(scene[body_row(scene, first)]) + 1] + 1e-12
                within = 1.5 * margin + (0.0 if probing else min((1 - at) * speed, _FURTHEST_LOOK))
                if check < bodies:
                    distance = nearest_obstacle(scene, frames, check, within).distance
                else:
                    distance = nearest_between(scene, frames, check - bodies, within).distance
                if not distance >= 1.5 * margin:
                    return False
                if not probing:
                    clear_until[check] = at + (distance - margin) / speed
            share = min(share, clear_until[check])
    return True


@kernel
def points_on_arm(scene: Floats, frames: Floats, points: Floats, padding: float) -> NDArray[np.bool_]:
    inside = np.zeros(len(points), np.bool_)
    for number in range(count(scene, 1)):
        body = body_row(scene, number)
        bound, reach = _placed(scene, frames, body, body + 3), scene[body + 6] + padding
        for index in range(len(points)):
            point = v.read(points[index], 0)
            if not inside[index] and v.dot(v.minus(point, bound), v.minus(point, bound)) < reach**2:
                for sphere in _sphere_rows(scene, body):
                    if v.length(v.minus(point, _placed(scene, frames, body, sphere))) < scene[sphere + 3] + padding:
                        inside[index] = True
                        break
    return inside
