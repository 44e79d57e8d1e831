"""A chain from a URDF."""

from xml.etree import ElementTree

import numpy as np
from scipy.spatial.transform import Rotation

from perception_core.arm.chain import Chain
from perception_core.errors import InputError
from perception_core.geometry import Floats, inverse, transform


def parse_urdf(text: str, base: str, tip: str) -> Chain:
    try:
        return _chain(base, _joints_between(ElementTree.fromstring(text), base, tip))
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"the URDF is malformed: {error}; expand xacro files first") from error


def _joints_between(robot: ElementTree.Element, base: str, tip: str) -> list[ElementTree.Element]:
    links = [link.get("name", "") for link in robot.findall("link")]
    for name in (base, tip):
        if name not in links:
            raise InputError(f"the URDF has no link {name!r}; it has {', '.join(links)}")
    by_child = {_attribute(joint, "child", "link"): joint for joint in robot.findall("joint")}
    joints, link = [], tip
    while link != base:
        if link not in by_child:
            raise InputError(f"in the URDF, {tip!r} does not descend from {base!r}")
        joints.append(by_child.pop(link))
        link = _attribute(joints[-1], "parent", "link")
    return joints[::-1]


def _chain(base: str, joints: list[ElementTree.Element]) -> Chain:
    names: list[str] = []
    offsets, sliding, limits = [], [], []
    offset = np.eye(4)
    links = {base: (-1, offset)}
    for joint in joints:
        name, kind = joint.get("name", ""), joint.get("type")
        turn = Rotation.from_euler("xyz", _numbers(joint, "origin", "rpy", "0 0 0"))
        offset = offset @ transform(_numbers(joint, "origin", "xyz", "0 0 0"), turn)
        if kind == "fixed":
            links[_attribute(joint, "child", "link")] = (len(names) - 1, offset)
            continue
        if kind not in ("revolute", "continuous", "prismatic") or joint.find("mimic") is not None:
            raise InputError(f"joint {name!r} must be revolute, continuous, prismatic or fixed, and mimic no other")
        joint_T_axis = _frame_along(_numbers(joint, "axis", "xyz", "1 0 0"))
        names.append(name)
        offsets.append(offset @ joint_T_axis)
        offset = inverse(joint_T_axis)
        links[_attribute(joint, "child", "link")] = (len(names) - 1, offset)
        sliding.append(kind == "prismatic")
        lower, upper = (float(_attribute(joint, "limit", side, "0")) for side in ("lower", "upper"))
        if kind == "continuous":
            lower, upper = -np.inf, np.inf
        velocity = float(_attribute(joint, "limit", "velocity", "0"))
        if not (lower < upper and 0 < velocity < np.inf):
            raise InputError(f"joint {name!r} needs a <limit> with a positive velocity, and lower below upper")
        limits.append((lower, upper, velocity))
    if not names:
        raise InputError("the URDF has no moving joint between the base and the tip")
    return Chain(tuple(names), np.array([*offsets, offset]), np.array(sliding), links, *np.array(limits).T.copy())


def _frame_along(axis: Floats) -> Floats:
    if not axis.any():
        raise ValueError("a joint's axis is zero")
    z = axis / np.linalg.norm(axis)
    y = np.cross(z, (1, 0, 0) if abs(z[0]) < 0.9 else (0, 1, 0))
    y = y / np.linalg.norm(y)
    frame = np.eye(4)
    frame[:3, :3] = np.column_stack([np.cross(y, z), y, z])
    return frame


def _attribute(joint: ElementTree.Element, tag: str, name: str, default: str = "") -> str:
    element = joint.find(tag)
    return default if element is None else element.get(name, default)


def _numbers(joint: ElementTree.Element, tag: str, name: str, default: str) -> Floats:
    values = np.array(_attribute(joint, tag, name, default).split(), float)
    if values.shape != (3,) or not np.isfinite(values).all():
        raise ValueError(f"{tag} {name} of joint {joint.get('name')!r} must be three numbers")
    return values
