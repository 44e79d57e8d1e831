"""Which of a bag's image topics to read."""

import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from perception_core.camera.decode import is_depth, is_monochrome
from perception_core.errors import InputError

_DEPTH_OR_INFRARED = re.compile(r"depth|disparity|confidence|infra|(?<![a-z])ir(?![a-z])", re.IGNORECASE)


def choose_topic(bag: Path, names: Collection[str], wanted: str | None, sample: Callable[[str], Any]) -> str:
    """Pick from the image topics `names`. `sample` gives a topic's first message, or None if it has no sound one."""
    listing = ", ".join(sorted(names))
    if wanted:
        by_bare_name = {name.strip("/"): name for name in names}
        name = by_bare_name.get(wanted.strip("/")) or by_bare_name.get(f"{wanted.strip('/')}/compressed")
        if name is None:
            raise InputError(f"{bag} has no images on {wanted}; its image topics are: {listing}")
        message = sample(name)
        # The RealSense SDK labels its depth mono16.
        labelled_grey = "depth" in name.lower() and getattr(message, "encoding", "") == "mono16"
        if message is not None and (labelled_grey or is_depth(message)):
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
