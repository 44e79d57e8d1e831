"""`perception liquid level|render|train`."""

import argparse
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from perception.cli.cloth import _at_least
from perception.cli.frames import add_input_options, input_frames
from perception.cli.output import add_json_option, print_rows
from perception_core.errors import InputError
from perception_core.resources import models_dir


def register(parser: argparse.ArgumentParser) -> None:
    verbs = parser.add_subparsers(required=True, metavar="VERB")
    count, minutes = _at_least(int, 1), _at_least(float, 0.01)

    level = verbs.add_parser("level", help="find the cup and measure its level in every frame")
    add_input_options(level)
    level.add_argument("--cup", metavar="x0,y0,x1,y1", help="read the cup in this box, which may be loose")
    level.set_defaults(run=_level)

    render = verbs.add_parser("render", help="render a data set of glasses; run it again to go on")
    render.add_argument("--out", type=Path, required=True, metavar="DIR")
    render.add_argument("--scenes", type=count, default=1000, help="in tens; 11 pictures each (default: %(default)s)")
    render.add_argument("--appearance", type=Path, metavar="DIR", help="backdrops and lights (default: procedural)")
    render.add_argument("--workers", type=count, default=0, help="processes (default: one for each core)")
    render.add_argument("--minutes", type=minutes, default=0, help="start no shard after this long")
    render.set_defaults(run=_render)

    train = verbs.add_parser("train", help="train a model on rendered glasses; run it again to go on")
    train.add_argument("data", type=Path, metavar="DATA", help="a folder that `liquid render` wrote")
    train.add_argument("--out", type=Path, required=True, metavar="DIR", help="the model folder to write")
    start = train.add_mutually_exclusive_group()
    start.add_argument("--start", type=Path, metavar="DIR", help="the model to start from (default: the shipped one)")
    start.add_argument("--from-imagenet", action="store_true", help="start from the backbone on the model hub")
    train.add_argument("--steps", type=count, default=2000, help="default: %(default)s")
    train.add_argument("--minutes", type=minutes, default=math.inf, help="finish by then, even if steps remain")
    train.add_argument("--batch", type=_at_least(int, 2), default=32, help="default: %(default)s")
    train.add_argument("--learning-rate", type=_at_least(float, 1e-8), default=1e-4, help="default: %(default)s")
    train.set_defaults(run=_train)

    for verb in (render, train):
        verb.add_argument("--seed", type=_at_least(int, 0), default=0)
        add_json_option(verb)


def _level(arguments: argparse.Namespace) -> None:
    from perception_core.camera.region import Box
    from perception_core.liquid.level import LevelEstimator

    cup = None if arguments.cup is None else Box.parse(arguments.cup)
    frames, estimator = input_frames(arguments), LevelEstimator(arguments.model)

    def rows() -> Iterator[dict[str, Any]]:
        source = None
        for frame in frames:
            if frame.source != source or frame.index == 0:
                source = frame.source
                estimator.reset()
            try:
                reading = estimator.measure(frame.rgb, cup)
            except InputError as error:
                raise InputError(f"{frame.source}: {error}") from error
            yield {
                "source": frame.source,
                "frame": frame.index,
                "fill": reading.fill and round(reading.fill, 4),
                "surface_row": reading.surface_row and round(reading.surface_row, 2),
                "cup_box": reading.cup_box and [round(edge, 1) for edge in reading.cup_box],
                "confidence": round(reading.confidence, 4),
            }

    print_rows(rows(), arguments.json)


def _render(arguments: argparse.Namespace) -> None:
    from perception_sim.glass.dataset import render_dataset

    shards = render_dataset(
        arguments.out, arguments.scenes, arguments.appearance, arguments.seed, arguments.workers, arguments.minutes
    )
    print_rows([{"data": str(arguments.out), "shards": len(shards)}], arguments.json)


def _train(arguments: argparse.Namespace) -> None:
    from perception_core.liquid.training import train
    from perception_core.training.loop import Schedule

    shipped = models_dir() / "liquid"
    if arguments.out.resolve() == shipped.resolve():
        raise InputError(f"--out {arguments.out} is the shipped model; write to another folder and pass it as --model")
    schedule = Schedule(arguments.steps, arguments.learning_rate, seed=arguments.seed, minutes=arguments.minutes)
    start = None if arguments.from_imagenet else arguments.start or shipped
    steps = train(arguments.data, arguments.out, schedule, arguments.batch, start)
    print_rows([{"model": str(arguments.out), "steps": steps}], arguments.json)
