"""Which of a bag's image topics to read."""

import posixpath
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from perception_core.camera.decode import depth_encoding, is_depth, is_monochrome
from perception_core.camera.profile import raw_topic
from perception_core.errors import FrameError, InputError

_NEITHER = re.compile(r"disparity|confidence|infra|(?<![a-z])ir(?![a-z])", re.IGNORECASE)
_DEPTH_OR_INFRARED = re.compile(f"depth|{_NEITHER.pattern}", re.IGNORECASE)


def choose_topic(bag: Path, names: Collection[str], wanted: str | None, sample: Callable[[str], Any]) -> str:
    """Pick from the image topics `names`. `sample` gives a topic's first message, or None if it has no sound one."""
    listing = ", ".join(sorted(names))
    if wanted:
        name = _named(bag, names, wanted, "compressed")
        if _holds_depth(name, sample(name)):
            raise InputError(f"{bag}: {name} is depth, not colour; its image topics are: {listing}")
        return name

    samples = {name: sample(name) for name in names}
    pictures = [name for name, message in samples.items() if message is None or not is_depth(message)]
    # A name like /depth_camera/image_raw may still carry colour, so the name alone only ranks a topic lower.
    candidates = [name for name in pictures if not _DEPTH_OR_INFRARED.search(name)] or [
        name for name in pictures if samples[name] is not None and not is_monochrome(samples[name])
    ]
    cameras = [name for name in candidates if name.removesuffix("/compressed") not in set(candidates) - {name}]
    if len(cameras) != 1:
        cause = "several colour image topics" if cameras else "no colour image topic"
        raise InputError(f"{bag} has {cause}; name the topic to read. Its image topics are: {listing}")
    return cameras[0]


def choose_depth_topic(
    bag: Path, names: Collection[str], wanted: str | None, color: str, sample: Callable[[str], Any]
) -> str:
    """The depth to go with the topic `color`: aligned if there is one, and else the nearest by name."""
    listing = ", ".join(sorted(names))
    if wanted:
        if (name := _named(bag, names, wanted, "compressedDepth")) == color:
            raise InputError(f"{bag}: {name} is colour, not depth; its image topics are: {listing}")
        return name
    samples = {name: sample(name) for name in names}
    color_frame = samples[color] and samples[color].header.frame_id

    def merit(name: str) -> tuple[int, ...]:
        shared = posixpath.commonpath([f"/{name}", f"/{color}"])
        aligned = samples[name].header.frame_id == color_frame
        return _is_readable_depth(samples[name]), aligned, len(shared), name == raw_topic(name)

    merits = {name: merit(name) for name in names if _holds_depth(name, samples[name]) and not _NEITHER.search(name)}
    best = [name for name in merits if merits[name] == max(merits.values())]
    if len(best) != 1:
        cause = (
            "several depth topics; name the one to read" if best else "no depth topic; record the camera's depth too"
        )
        raise InputError(f"{bag} has {cause}. Its image topics are: {listing}")
    return best[0]


def _named(bag: Path, names: Collection[str], wanted: str, transport: str) -> str:
    by_bare_name, bare = {name.strip("/"): name for name in names}, wanted.strip("/")
    if (name := by_bare_name.get(bare) or by_bare_name.get(f"{bare}/{transport}")) is None:
        raise InputError(f"{bag} has no images on {wanted}; its image topics are: {', '.join(sorted(names))}")
    return name


def _holds_depth(name: str, message: Any) -> bool:
    # The RealSense SDK labels its depth mono16.
    labelled_grey = "depth" in name.lower() and getattr(message, "encoding", "") == "mono16"
    return message is not None and (labelled_grey or is_depth(message))


def _is_readable_depth(message: Any) -> bool:
    try:
        return bool(depth_encoding(message))
    except FrameError:
        return False
