"""`perception articulation learn`."""

import argparse
from pathlib import Path
from typing import Any

from perception.cli.frames import add_topic_option
from perception.cli.output import add_json_option, print_rows


def register(verbs: Any) -> None:
    summary = "learn a task from an RGB-D bag of one demonstration"
    parser = verbs.add_parser("learn", help=summary, description=summary)
    parser.add_argument("bag", type=Path, metavar="BAG")
    parser.add_argument("--name", default="book", help="of the task, and of its object (default: %(default)s)")
    parser.add_argument("--out", type=Path, metavar="FILE", help="a YAML file (default: among the saved tasks)")
    parser.add_argument("--overwrite", action="store_true", help="replace a task or an overlay that exists")
    parser.add_argument("--detector", default="", help="edges (the default), or a folder from fetch-detector")
    parser.add_argument("--world", metavar="FRAME", help="a TF frame whose z is up, to note which way the object faces")
    parser.add_argument("--overlay", type=Path, metavar="FILE", help="draw the outline, track and axis into this PNG")
    add_topic_option(parser)
    parser.add_argument("--depth-topic", help="the bag's depth topic (default: the one that suits the colour)")
    add_json_option(parser)
    parser.set_defaults(run=_learn)


def _learn(arguments: argparse.Namespace) -> None:
    from tqdm import tqdm

    from perception_core.articulation.learning.learner import learn
    from perception_core.articulation.learning.recording import Recording
    from perception_core.articulation.outline.detectors import make_detector
    from perception_core.articulation.outline.overlay import write_png
    from perception_core.articulation.overlay import draw_lesson
    from perception_core.articulation.task import SUFFIXES, save_task, task_path, tasks_dir
    from perception_core.errors import InputError
    from perception_core.files import require_new
    from perception_core.outcome import SkillError
    from perception_core.recordings.rgbd import read_rgbd

    named = task_path(arguments.name, tasks_dir())
    require_new(path := arguments.out or named, arguments.overwrite, SUFFIXES)
    if arguments.overlay:
        require_new(arguments.overlay, arguments.overwrite, [".png"])
    detector, recording = make_detector(arguments.detector), Recording()
    frames = read_rgbd(arguments.bag, arguments.topic, arguments.depth_topic, arguments.world)
    for frame in tqdm(frames, unit=" frames", disable=None, leave=False):
        recording.add(frame)
    try:
        lesson = learn(recording, detector, arguments.name)
    except SkillError as error:
        raise InputError(f"{arguments.bag}: {error}") from error
    save_task(lesson.task, path, arguments.overwrite)
    if arguments.overlay:
        write_png(arguments.overlay, draw_lesson(lesson))
    task = lesson.task
    row = {"task": str(path), "object": task.object.name, "model": task.model.type, "range": task.model.range}
    print_rows([{**row, "radius": task.model.radius, "rms": task.model.rms, "summary": lesson.summary}], arguments.json)
