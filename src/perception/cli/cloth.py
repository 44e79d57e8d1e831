"""`perception cloth classify|render|train`."""

import argparse
import math
from collections.abc import Iterator
from typing import Any

from perception.cli.frames import add_input_options, input_frames
from perception.cli.learning import COUNT, MINUTES, add_render_options, add_train_options, starting_model
from perception.cli.learning import at_least as _at_least
from perception.cli.output import print_rows
from perception_core.errors import InputError


def register(parser: argparse.ArgumentParser) -> None:
    verbs = parser.add_subparsers(required=True, metavar="VERB")

    classify = verbs.add_parser("classify", help="name the cloth's state in every frame")
    add_input_options(classify)
    classify.add_argument("--roi", metavar="x0,y0,x1,y1", help="look only here; keep the hands and some table in it")
    classify.set_defaults(run=_classify)

    render = verbs.add_parser("render", help="simulate and render a data set; run it again to go on")
    add_render_options(render)
    render.add_argument("--shards", type=COUNT, default=30, help="each has 17 cloths of its own (default: %(default)s)")
    render.add_argument("--frames", type=COUNT, default=500, help="frames in a shard (default: %(default)s)")
    render.add_argument("--draft", action="store_true", help="coarser edges and shadows; faster without a GPU")
    render.set_defaults(run=_render)

    train = verbs.add_parser("train", help="train a model; run it again to go on")
    add_train_options(train, "a folder with *data.csv and JPEG files below it", learning_rate=2e-4)
    train.add_argument("--teacher-steps", type=_at_least(int, 0), default=0, help="fine-tune DINOv2 and distil from it")
    train.add_argument("--teacher-minutes", type=MINUTES, default=math.inf, help="as --minutes, for the teacher")
    train.set_defaults(run=_train)


def _classify(arguments: argparse.Namespace) -> None:
    from perception_core.camera.region import Box
    from perception_core.cloth.classifier import ClothClassifier
    from perception_core.cloth.states import DESCRIPTIONS

    roi = None if arguments.roi is None else Box.parse(arguments.roi)
    frames, classifier = input_frames(arguments), ClothClassifier(arguments.model)

    def rows() -> Iterator[dict[str, Any]]:
        for frame in frames:
            try:
                reading = classifier.classify(frame.rgb, roi)
            except InputError as error:
                raise InputError(f"{frame.source}: {error}") from error
            yield {
                "source": frame.source,
                "frame": frame.index,
                "state": reading.state,
                "confidence": round(reading.confidence, 4),
                "description": DESCRIPTIONS[reading.state],
            }

    print_rows(rows(), arguments.json)


def _render(arguments: argparse.Namespace) -> None:
    from perception_sim.cloth.dataset import render_dataset

    options = ("out", "shards", "frames", "appearance", "draft", "seed", "workers", "minutes")
    shards = render_dataset(**{name: getattr(arguments, name) for name in options})
    print_rows([{"data": str(arguments.out), "shards": len(shards)}], arguments.json)


def _train(arguments: argparse.Namespace) -> None:
    from perception_core.cloth.train import Recipe, train

    names = ("steps", "minutes", "batch", "learning_rate", "teacher_steps", "teacher_minutes", "seed")
    options = {name: getattr(arguments, name) for name in names}
    recipe = Recipe(start=starting_model(arguments, "cloth"), **options)
    words = ["perception cloth train DATA --out DIR"]
    words += ["--from-imagenet"] * arguments.from_imagenet + ["--start MODEL"] * bool(arguments.start)
    words += [f"--{name.replace('_', '-')} {value:g}" for name, value in options.items() if 0 < value < math.inf]
    scores = train(arguments.data, arguments.out, recipe, " ".join(words))
    print_rows([{"model": str(arguments.out), **scores}], arguments.json)
