"""`perception liquid teach-lip`: write a source file from poses that the operator guides the arm to."""

import argparse
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

from perception.cli.output import add_json_option, print_rows
from perception_core.errors import InputError

if TYPE_CHECKING:
    from perception.ros.arm.joint_feed import JointFeed
    from perception_core.geometry import Floats

_DRIVER_SECONDS = 10.0


def register(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--robot", required=True, help="fr3, panda, gen3 or a profile's YAML file")
    parser.add_argument("--radius", type=float, required=True, help="of the source's inside, in metres")
    parser.add_argument("--height", type=float, required=True, help="of the source's inside, in metres")
    parser.add_argument("--mass", type=float, required=True, help="of the empty source, in kilograms")
    parser.add_argument("--fastened", action="store_true", help="the source is fixed to the arm, not gripped")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the source file to write")
    add_json_option(parser)
    parser.set_defaults(run=_teach)


def _teach(arguments: argparse.Namespace) -> None:
    from perception.environment.ros import enter_ros_environment
    from perception_core.arm.profile import load_profile
    from perception_core.config import validated
    from perception_core.files import write_yaml
    from perception_core.liquid.pouring.source import Source
    from perception_core.liquid.pouring.teaching import TOUCHES, require_held, teach_lip

    # All that can be wrong is refused before the operator's work.
    given = {name: getattr(arguments, name) for name in ("radius", "height", "mass")}
    validated(Source, {**given, "lip": {"position": (0, 0, 0)}}, "the source")
    gripper = None if arguments.fastened else load_profile(arguments.robot).gripper
    if arguments.out.exists():
        raise InputError(f"{arguments.out} exists already; remove it or choose another name")
    enter_ros_environment()

    from perception.ros.arm.client import fetch_arm
    from perception.ros.arm.joint_feed import JointFeed
    from perception.ros.probe import Probe

    with Probe() as probe:
        arm = fetch_arm(probe.node, arguments.robot)
        joints = JointFeed(probe.node, arm.profile.joint_states_topic, arm.chain.names)
        _resting(joints)
        fingers = gripper and JointFeed(probe.node, gripper.joint_states_topic, [gripper.joint])
        print(
            "Guide the empty source by hand until its lip touches one fixed point. Nothing moves it.", file=sys.stderr
        )
        poses, widths = [], []
        for touch in TOUCHES:
            print(f"Touch the point with the source {touch}; then press Enter.", file=sys.stderr, flush=True)
            if not sys.stdin.readline():
                raise InputError("the input ended before the last touch; nothing was written")
            poses.append(arm.chain.tip(_resting(joints)))
            if gripper and fingers:
                widths.append(gripper.width_at(_resting(fingers)[0]))
                require_held(gripper, widths)
    if widths:
        given["grip_width"] = round(widths[-1], 4)
    lip, miss = teach_lip(poses)
    source = validated(Source, {**given, "lip": lip}, "the source")
    write_yaml(arguments.out, source.model_dump(mode="json", exclude_none=True))
    print_rows([{"source": str(arguments.out), "lip": list(lip.position), "miss_mm": 1000 * miss}], arguments.json)


def _resting(feed: "JointFeed") -> "Floats":
    """From a message that arrives after this call, so never one that waited while the operator worked."""
    from perception_core.outcome import SkillError

    waiting, deadline = feed.newest_stamp(), time.monotonic() + _DRIVER_SECONDS
    while True:
        time.sleep(0.1)
        try:
            if (joints := feed.newest()).time != waiting and not joints.moving:
                return joints.positions
            problem = "the arm does not come to rest, or its joint states have stopped"
        except SkillError as error:
            problem = str(error)
        if time.monotonic() > deadline:
            raise InputError(problem)
