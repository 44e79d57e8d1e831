"""What the commands that read images, videos and bags share."""

import argparse
from collections.abc import Iterator
from itertools import chain, pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from perception.cli.output import add_json_option

if TYPE_CHECKING:
    from perception_core.recordings.reader import Frame


def add_input_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="an image, folder, video or bag")
    add_model_options(parser)
    add_json_option(parser)


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", type=Path, metavar="DIR", help="a model folder (default: the shipped model)")
    add_topic_option(parser)


def add_topic_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--topic", help="a bag's image topic (default: its only colour topic)")


def input_frames(arguments: argparse.Namespace) -> Iterator[tuple["Frame", bool]]:
    """Every input's frames in turn, each with whether it starts a recording.

    All inputs are checked first, so a mistyped name fails before any result.
    """
    from perception_core.recordings.reader import read_frames

    frames = chain.from_iterable([read_frames(path, arguments.topic) for path in arguments.inputs])
    return (
        (frame, last is None or frame.source != last.source or frame.index <= last.index)
        for last, frame in pairwise(chain([None], frames))
        if frame is not None
    )
