"""`perception cloth classify|label|adapt|eval|render|train`."""

import argparse
import math
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from perception.cli.frames import add_input_options, add_model_options, add_topic_option, input_frames
from perception.cli.learning import (
    COUNT,
    MINUTES,
    add_render_options,
    add_train_options,
    at_least,
    refuse_shipped,
    starting_model,
)
from perception.cli.output import add_json_option, print_rows
from perception_core.errors import InputError

if TYPE_CHECKING:
    from perception_core.camera.region import Box

_LABELS = "a label file with the columns file,first_frame,last_frame,state"
_DATA = f"{_LABELS}; a folder with *data.csv and images below it; or one with class folders"


def register(parser: argparse.ArgumentParser) -> None:
    verbs = parser.add_subparsers(required=True, metavar="VERB")

    classify = verbs.add_parser("classify", help="name the cloth's state in every frame")
    add_input_options(classify)
    classify.set_defaults(run=_classify)

    label = verbs.add_parser("label", help="mark a recording's changes of state in a web page")
    label.add_argument("recording", type=Path, metavar="INPUT", help="a video, a bag or a folder of frames")
    label.add_argument("--out", type=Path, metavar="CSV", help="the label file (default: labels.csv in this folder)")
    label.add_argument("--port", type=at_least(int, 0), default=0, help="on 127.0.0.1 (default: a free one)")
    label.add_argument("--no-browser", action="store_true", help="only print the page's address")
    add_model_options(label)
    label.set_defaults(run=_label, out=Path("labels.csv"))

    adapt = verbs.add_parser("adapt", help="fit the model to one scene, from one or two labelled recordings")
    adapt.add_argument("labels", type=Path, metavar="LABELS.csv", help=_LABELS)
    adapt.add_argument("--out", type=Path, required=True, metavar="DIR", help="the model folder to write")
    add_model_options(adapt)
    add_json_option(adapt)
    adapt.set_defaults(run=_adapt)

    evaluate = verbs.add_parser("eval", help="score a model on labelled frames, and write a report")
    evaluate.add_argument("data", type=Path, metavar="DATA", help=_DATA)
    evaluate.add_argument(
        "--out", type=Path, metavar="DIR", help="for report.html and scores.json (default: cloth-eval)"
    )
    add_model_options(evaluate)
    add_json_option(evaluate)
    evaluate.set_defaults(run=_evaluate, out=Path("cloth-eval"))

    render = verbs.add_parser("render", help="simulate and render a data set; run it again to go on")
    add_render_options(render)
    render.add_argument("--shards", type=COUNT, default=30, help="each has 17 cloths of its own (default: %(default)s)")
    render.add_argument("--frames", type=COUNT, default=500, help="frames in a shard (default: %(default)s)")
    render.add_argument("--draft", action="store_true", help="coarser edges and shadows; faster without a GPU")
    render.set_defaults(run=_render)

    train = verbs.add_parser("train", help="train a model; run it again to go on")
    _add_training_options(train)
    train.set_defaults(run=_train)

    for verb in (classify, label, adapt, evaluate, train):
        verb.add_argument("--roi", metavar="x0,y0,x1,y1", help="look only here; keep the hands and some table in it")
    for verb in (classify, evaluate):
        verb.add_argument("--no-filter", action="store_true", help="judge each frame of a video or bag alone")


def _add_training_options(train: argparse.ArgumentParser) -> None:
    add_train_options(train, _DATA)
    add_topic_option(train)
    train.add_argument("--method", choices=("two-looks", "paper"), default="two-looks", help="default: %(default)s")
    train.add_argument("--backbone", metavar="NAME", help="a timm model, such as resnet50.a1_in1k")
    split = train.add_mutually_exclusive_group()
    split.add_argument("--hold-out", action="append", default=[], metavar="CLOTH", help="test on it; may be repeated")
    split.add_argument("--leave-one-out", action="store_true", help="hold out each cloth in turn")
    train.add_argument("--teacher-steps", type=at_least(int, 0), default=0, help="fine-tune DINOv2 and distil from it")
    train.add_argument("--teacher-minutes", type=MINUTES, default=math.inf, help="as --minutes, for the teacher")


def _roi(arguments: argparse.Namespace) -> "Box | None":
    from perception_core.camera.region import Box

    return None if arguments.roi is None else Box.parse(arguments.roi)


def _classify(arguments: argparse.Namespace) -> None:
    from perception_core.cloth.classifier import ClothClassifier
    from perception_core.cloth.filter import StateFilter
    from perception_core.cloth.states import DESCRIPTIONS

    roi = _roi(arguments)
    frames, classifier = input_frames(arguments), ClothClassifier(arguments.model)

    def rows() -> Iterator[dict[str, Any]]:
        steady = StateFilter()
        for frame, is_first in frames:
            try:
                reading = classifier.classify(frame.rgb, roi)
            except InputError as error:
                raise InputError(f"{frame.source}: {error}") from error
            if arguments.no_filter or is_first:
                steady.reset()
            reading = steady.update(reading, frame.stamp_ns)
            yield {
                "source": frame.source,
                "frame": frame.index,
                "state": reading.state,
                "confidence": round(reading.confidence, 4),
                "description": DESCRIPTIONS[reading.state],
            }

    print_rows(rows(), arguments.json)


def _label(arguments: argparse.Namespace) -> None:
    from perception_core.cloth.labelling.server import serve

    names = ("recording", "out", "model", "topic", "port")
    serve(**{name: getattr(arguments, name) for name in names}, roi=_roi(arguments), browse=not arguments.no_browser)


def _adapt(arguments: argparse.Namespace) -> None:
    from perception_core.cloth.adapt import adapt
    from perception_core.cloth.dataset import read_sequences

    refuse_shipped(arguments.out, "cloth")
    sequences = read_sequences(arguments.labels, _roi(arguments), arguments.topic)
    frames = (frame for sequence in sequences for frame in sequence.frames())
    print_rows([{"model": str(arguments.out), **adapt(frames, arguments.out, arguments.model)}], arguments.json)


def _evaluate(arguments: argparse.Namespace) -> None:
    from perception_core.cloth.classifier import ClothClassifier
    from perception_core.cloth.dataset import read_sequences
    from perception_core.cloth.evaluation import read_timelines, score
    from perception_core.cloth.report import write_report

    sequences = read_sequences(arguments.data, _roi(arguments), arguments.topic)
    classifier = ClothClassifier(arguments.model)
    arguments.out.mkdir(parents=True, exist_ok=True)
    scores = score(read_timelines(classifier, sequences, filtered=not arguments.no_filter))
    scores["report"] = str(write_report(arguments.out, scores, arguments.data))
    if arguments.json:
        print_rows([scores], as_json=True)
        return
    print_rows([{"state": state, **row} for state, row in scores["states"].items()], as_json=False)
    print()
    totals = {name: value for name, value in scores.items() if not isinstance(value, list | dict)}
    print_rows([{"figure": name, "value": value} for name, value in totals.items()], as_json=False)


def _render(arguments: argparse.Namespace) -> None:
    from perception_sim.cloth.dataset import render_dataset

    options = ("out", "shards", "frames", "appearance", "draft", "seed", "workers", "minutes")
    shards = render_dataset(**{name: getattr(arguments, name) for name in options})
    print_rows([{"data": str(arguments.out), "shards": len(shards)}], arguments.json)


def _train(arguments: argparse.Namespace) -> None:
    from perception_core.cloth.dataset import read_sequences
    from perception_core.cloth.recipes import Recipe
    from perception_core.cloth.splits import cloths

    # The shipped weights fit the shipped method and backbone alone.
    arguments.from_imagenet |= not arguments.start and (arguments.method == "paper" or bool(arguments.backbone))
    names = ("method", "backbone", "steps", "minutes", "batch", "learning_rate", "teacher_steps", "teacher_minutes")
    options = {name: getattr(arguments, name) for name in (*names, "seed")}
    recipe = Recipe(start=starting_model(arguments, "cloth"), **options)
    sequences = read_sequences(arguments.data, _roi(arguments), arguments.topic)
    words = ["perception cloth train DATA --out DIR"]
    words += ["--from-imagenet"] * arguments.from_imagenet + ["--start MODEL"] * bool(arguments.start)
    words += [f"--{name.replace('_', '-')} {value}" for name, value in options.items() if value and value != math.inf]

    from perception_core.cloth.train import train

    def run(out: Path, held: list[str]) -> dict[str, Any]:
        command = " ".join(words + [f"--hold-out {shlex.quote(name)}" for name in held])
        scores = train(sequences, out, replace(recipe, hold_out=tuple(held)), command)
        row = {"model": str(out), "held_out_accuracy": scores.get("held_out_accuracy")}
        return row | ({"held_out": held, "test_accuracy": scores.get("test_accuracy")} if held else {})

    if arguments.leave_one_out:
        rows = (run(arguments.out / f"fold_{number}", [name]) for number, name in enumerate(cloths(sequences)))
        print_rows(rows, arguments.json)
    else:
        print_rows([run(arguments.out, arguments.hold_out)], arguments.json)
