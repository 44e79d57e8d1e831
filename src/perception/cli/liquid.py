"""`perception liquid level|render|train`."""

import argparse
from collections.abc import Iterator
from typing import Any

from perception.cli.frames import add_input_options, input_frames
from perception.cli.learning import COUNT, add_render_options, add_train_options, starting_model
from perception.cli.output import print_rows
from perception_core.errors import InputError


def register(parser: argparse.ArgumentParser) -> None:
    verbs = parser.add_subparsers(required=True, metavar="VERB")

    level = verbs.add_parser("level", help="find the cup and measure its level in every frame")
    add_input_options(level)
    level.add_argument("--cup", metavar="x0,y0,x1,y1", help="read the cup in this box, which may be loose")
    level.set_defaults(run=_level)

    render = verbs.add_parser("render", help="render a data set of glasses; run it again to go on")
    add_render_options(render)
    render.add_argument("--scenes", type=COUNT, default=1000, help="in tens; 11 pictures each (default: %(default)s)")
    render.set_defaults(run=_render)

    train = verbs.add_parser("train", help="train a model on rendered glasses; run it again to go on")
    add_train_options(train, "a folder that `liquid render` wrote", learning_rate=1e-4)
    train.set_defaults(run=_train)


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

    schedule = Schedule(arguments.steps, arguments.learning_rate, seed=arguments.seed, minutes=arguments.minutes)
    steps = train(arguments.data, arguments.out, schedule, arguments.batch, starting_model(arguments, "liquid"))
    print_rows([{"model": str(arguments.out), "steps": steps}], arguments.json)
