"""What the skills' `render` and `train` commands share."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from perception.cli.output import add_json_option
from perception_core.errors import InputError
from perception_core.resources import models_dir


def at_least(kind: type, least: float) -> Callable[[str], Any]:
    """An argparse type for a finite number of that kind."""

    def number(text: str) -> Any:
        if not least <= (value := kind(text)) < math.inf:
            raise argparse.ArgumentTypeError(f"must be {least:g} or more, not {text}")
        return value

    return number


COUNT, MINUTES = at_least(int, 1), at_least(float, 0.01)


def _add_common_options(parser: argparse.ArgumentParser, product: str) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help=f"the {product} to write")
    parser.add_argument("--seed", type=at_least(int, 0), default=0)
    add_json_option(parser)


def add_render_options(parser: argparse.ArgumentParser) -> None:
    _add_common_options(parser, "data set")
    parser.add_argument("--appearance", type=Path, metavar="DIR", help="photos and textures (default: procedural)")
    parser.add_argument("--workers", type=COUNT, default=0, help="processes (default: one for each core)")
    parser.add_argument("--minutes", type=MINUTES, default=0, help="start no shard after this long")


def add_train_options(parser: argparse.ArgumentParser, data: str) -> None:
    """The steps, batch and rate default to None, for the skill to choose."""
    parser.add_argument("data", type=Path, metavar="DATA", help=data)
    _add_common_options(parser, "model folder")
    start = parser.add_mutually_exclusive_group()
    start.add_argument("--start", type=Path, metavar="DIR", help="the model to start from (default: the shipped one)")
    start.add_argument("--from-imagenet", action="store_true", help="start from the backbone on the model hub")
    default = "default: the method's own"
    parser.add_argument("--steps", type=COUNT, help=default)
    parser.add_argument("--minutes", type=MINUTES, default=math.inf, help="finish by then, even if steps remain")
    parser.add_argument("--batch", type=at_least(int, 2), help=default)
    parser.add_argument("--learning-rate", type=at_least(float, 1e-8), help=default)


def refuse_shipped(out: Path, skill: str) -> None:
    if out.resolve() == (models_dir() / skill).resolve():
        raise InputError(f"--out {out} is the shipped model; write to another folder and pass it as --model")


def starting_model(arguments: argparse.Namespace, skill: str) -> Path | None:
    """The model folder that training starts from, or None for ImageNet. Refuses to write over the shipped one."""
    refuse_shipped(arguments.out, skill)
    return None if arguments.from_imagenet else arguments.start or models_dir() / skill
