"""`perception cloth classify|render|train`."""

import argparse
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from perception.cli.frames import add_input_options, input_frames
from perception.cli.output import add_json_option, print_rows
from perception_core.errors import InputError
from perception_core.resources import models_dir


def _at_least(kind: type, least: float) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        if not least <= (value := kind(text)) < math.inf:
            raise argparse.ArgumentTypeError(f"must be {least:g} or more, not {text}")
        return value

    return number


def register(parser: argparse.ArgumentParser) -> None:
    verbs = parser.add_subparsers(required=True, metavar="VERB")
    natural, count, minutes = _at_least(int, 0), _at_least(int, 1), _at_least(float, 0.01)

    classify = verbs.add_parser("classify", help="name the cloth's state in every frame")
    add_input_options(classify)
    classify.add_argument("--roi", metavar="x0,y0,x1,y1", help="look only here; keep the hands and some table in it")
    classify.set_defaults(run=_classify)

    render = verbs.add_parser("render", help="simulate and render a data set; run it again to go on")
    render.add_argument("--out", type=Path, required=True, metavar="DIR")
    render.add_argument("--shards", type=count, default=30, help="each has 17 cloths of its own (default: %(default)s)")
    render.add_argument("--frames", type=count, default=500, help="frames in a shard (default: %(default)s)")
    render.add_argument("--appearance", type=Path, metavar="DIR", help="photos and textures (default: procedural)")
    render.add_argument("--workers", type=count, default=0, help="processes (default: one for each core)")
    render.add_argument("--minutes", type=minutes, default=0, help="start no shard after this long")
    render.set_defaults(run=_render)

    train = verbs.add_parser("train", help="train a model; run it again to go on")
    train.add_argument("data", type=Path, metavar="DATA", help="a folder with *data.csv and JPEG files below it")
    train.add_argument("--out", type=Path, required=True, metavar="DIR", help="the model folder to write")
    start = train.add_mutually_exclusive_group()
    start.add_argument("--start", type=Path, metavar="DIR", help="the model to start from (default: the shipped one)")
    start.add_argument("--from-imagenet", action="store_true", help="start from the backbone on the model hub")
    train.add_argument("--steps", type=count, default=2000, help="default: %(default)s")
    train.add_argument("--minutes", type=minutes, default=math.inf, help="finish by then, even if steps remain")
    train.add_argument("--batch", type=_at_least(int, 2), default=32, help="default: %(default)s")
    train.add_argument("--learning-rate", type=_at_least(float, 1e-8), default=2e-4, help="default: %(default)s")
    train.add_argument("--teacher-steps", type=natural, default=0, help="fine-tune DINOv2 first and distil from it")
    train.add_argument("--teacher-minutes", type=minutes, default=math.inf, help="as --minutes, for the teacher")
    train.set_defaults(run=_train)

    for verb in (render, train):
        verb.add_argument("--seed", type=natural, default=0)
        add_json_option(verb)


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

    options = ("out", "shards", "frames", "appearance", "seed", "workers", "minutes")
    shards = render_dataset(**{name: getattr(arguments, name) for name in options})
    print_rows([{"data": str(arguments.out), "shards": len(shards)}], arguments.json)


def _train(arguments: argparse.Namespace) -> None:
    from perception_core.cloth.train import Recipe, train

    shipped = models_dir() / "cloth"
    if arguments.out.resolve() == shipped.resolve():
        raise InputError(f"--out {arguments.out} would replace the shipped model; write elsewhere and pass --model")
    names = ("steps", "minutes", "batch", "learning_rate", "teacher_steps", "teacher_minutes", "seed")
    options = {name: getattr(arguments, name) for name in names}
    recipe = Recipe(start=None if arguments.from_imagenet else arguments.start or shipped, **options)
    words = ["perception cloth train DATA --out DIR"]
    words += ["--from-imagenet"] * arguments.from_imagenet + ["--start MODEL"] * bool(arguments.start)
    words += [f"--{name.replace('_', '-')} {value:g}" for name, value in options.items() if 0 < value < math.inf]
    scores = train(arguments.data, arguments.out, recipe, " ".join(words))
    print_rows([{"model": str(arguments.out), **scores}], arguments.json)
