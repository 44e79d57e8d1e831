"""`perception liquid level|eval|render|train|teach-lip`."""

import argparse
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from perception.cli import teach_lip
from perception.cli.frames import add_input_options, add_model_options, add_topic_option, input_frames
from perception.cli.learning import COUNT, add_render_options, add_train_options, at_least, starting_model
from perception.cli.output import add_json_option, print_rows
from perception_core.errors import InputError

if TYPE_CHECKING:
    from perception_core.camera.region import Box

_STEPS, _BATCH, _TRANSLATION_STEPS = 2000, 32, 2000
_LEARNING_RATE, _IMAGENET_LEARNING_RATE = 1e-4, 1.5e-3
_TRANSLATION_SHARE = 0.3
"""Of --minutes."""


def register(parser: argparse.ArgumentParser) -> None:
    verbs = parser.add_subparsers(required=True, metavar="VERB")

    level = verbs.add_parser("level", help="find the cup and measure its level in every frame")
    add_input_options(level)
    level.set_defaults(run=_level)

    evaluate = verbs.add_parser("eval", help="score a model on labelled pictures, by fill level")
    evaluate.add_argument("data", type=Path, metavar="DATA", help="a CSV of labels, test masks or a rendered set")
    evaluate.add_argument("--out", type=Path, metavar="DIR", help="write report.html, with overlays, here")
    add_model_options(evaluate)
    add_json_option(evaluate)
    evaluate.set_defaults(run=_evaluate)

    render = verbs.add_parser("render", help="render a data set of glasses; run it again to go on")
    add_render_options(render)
    render.add_argument("--scenes", type=COUNT, default=1000, help="in tens (default: %(default)s)")
    render.set_defaults(run=_render)

    train = verbs.add_parser("train", help="train on unlabelled pours or rendered glasses; run it again to go on")
    add_train_options(train, "a folder with coloured/ and clear/ pours, or one that `liquid render` wrote")
    add_topic_option(train)
    train.add_argument(
        "--translation-steps", type=at_least(int, 0), help=f"0 skips CUT (default: {_TRANSLATION_STEPS})"
    )
    train.add_argument("--also", type=Path, metavar="DIR", help="a rendered set that makes up half of each batch")
    train.set_defaults(run=_train, steps=_STEPS, batch=_BATCH)

    teach_lip.register(verbs.add_parser("teach-lip", help="write a source file by guiding the arm by hand"))
    for verb in (level, evaluate, train):
        verb.add_argument("--cup", metavar="x0,y0,x1,y1", help="the cup is in this box")


def _cup(arguments: argparse.Namespace) -> "Box | None":
    from perception_core.camera.region import Box

    return None if arguments.cup is None else Box.parse(arguments.cup)


def _level(arguments: argparse.Namespace) -> None:
    from perception_core.liquid.level import LevelEstimator

    cup, frames, estimator = _cup(arguments), input_frames(arguments), LevelEstimator(arguments.model)

    def rows() -> Iterator[dict[str, Any]]:
        for frame, is_first in frames:
            if is_first:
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
                "rim_row": reading.rim_row and round(reading.rim_row, 2),
                "bottom_row": reading.bottom_row and round(reading.bottom_row, 2),
            }

    print_rows(rows(), arguments.json)


def _evaluate(arguments: argparse.Namespace) -> None:
    from tqdm import tqdm

    from perception_core.liquid.evaluation import by_band, evaluate
    from perception_core.liquid.level import LevelEstimator
    from perception_core.liquid.report import write_evaluation
    from perception_core.liquid.truth import read_cases

    cup, cases = _cup(arguments), read_cases(arguments.data, arguments.topic)
    scores = evaluate(tqdm(cases, unit="picture", leave=False, disable=None), LevelEstimator(arguments.model), cup)
    print_rows([{"fill": band, **figures} for band, figures in by_band(scores).items()], arguments.json)
    if arguments.out:
        write_evaluation(arguments.out / "report.html", arguments.data, scores)


def _render(arguments: argparse.Namespace) -> None:
    from perception_sim.glass.dataset import render_dataset

    shards = render_dataset(
        arguments.out, arguments.scenes, arguments.appearance, arguments.seed, arguments.workers, arguments.minutes
    )
    print_rows([{"data": str(arguments.out), "shards": len(shards)}], arguments.json)


def _train(arguments: argparse.Namespace) -> None:
    from perception_core.liquid.samples import read_samples
    from perception_core.liquid.self_supervised.layouts import holds_pours

    start, out, data, minutes = starting_model(arguments, "liquid"), arguments.out, arguments.data, arguments.minutes
    rate = arguments.learning_rate or (_LEARNING_RATE if start else _IMAGENET_LEARNING_RATE)
    words = f"--steps {arguments.steps} --batch {arguments.batch} --learning-rate {rate:g} --seed {arguments.seed}"
    sets, work = [read_samples(arguments.also)] if arguments.also else [], out / ".pours"
    described = [f"{len(samples)} rendered pictures" for samples in sets]
    if holds_pours(data):
        from perception_core.liquid.self_supervised.route import SHEET_FILE, Route, make_samples

        cut = _TRANSLATION_STEPS if arguments.translation_steps is None else arguments.translation_steps
        route = Route(cut, start, _cup(arguments), arguments.topic, arguments.seed, minutes * _TRANSLATION_SHARE)
        sets.append(make_samples(data, work, out / SHEET_FILE, route))
        minutes *= 1 - _TRANSLATION_SHARE * (cut > 0)
        described.append(f"{len(sets[-1])} pictures from unlabelled pours")
        words += f" --translation-steps {cut}"
    elif arguments.cup or arguments.topic or arguments.translation_steps is not None:
        raise InputError(f"{data} holds no coloured/ folder, so --cup, --topic and --translation-steps do not apply")
    else:
        sets.append(read_samples(data))
        described.append(f"{len(sets[-1])} rendered pictures")

    from perception_core.liquid.training import train
    from perception_core.training.loop import Schedule, is_lead_process

    words = f"{'--start MODEL' if start else '--from-imagenet'} {words}{' --also RENDERED' * bool(arguments.also)}"
    facts = {"training_command": f"perception liquid train DATA --out DIR {words}", "data": " and ".join(described)}
    schedule = Schedule(arguments.steps, rate, seed=arguments.seed, minutes=minutes, optimiser="muon")
    steps = train(sets, out, schedule, arguments.batch, start, facts)
    if is_lead_process():
        shutil.rmtree(work, ignore_errors=True)
        print_rows([{"model": str(out), "steps": steps}], arguments.json)
