"""`perception articulation outline|fetch-detector`."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from perception.cli.frames import add_topic_option, input_frames
from perception.cli.output import add_json_option, print_rows
from perception_core.errors import InputError


def register(verbs: Any) -> None:
    outline = verbs.add_parser("outline", help="find books and panels, and their outlines, in every frame")
    outline.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="an image, folder, video or bag")
    outline.add_argument("--detector", default="edges", metavar="D", help="edges (default), or a fetched folder")
    outline.add_argument("--overlay", type=Path, metavar="DIR", help="write each frame, with its outlines, here")
    add_topic_option(outline)
    add_json_option(outline)
    outline.set_defaults(run=_outline)

    fetch = verbs.add_parser("fetch-detector", help="convert a COCO detector from a model hub, to name objects")
    fetch.add_argument("name", metavar="HUB_NAME", help="such as facebook/detr-resnet-50")
    fetch.add_argument("--out", type=Path, required=True, metavar="DIR", help="the model folder to write")
    add_json_option(fetch)
    fetch.set_defaults(run=_fetch)


def _outline(arguments: argparse.Namespace) -> None:
    from perception_core.articulation.outline.detectors import make_detector
    from perception_core.articulation.outline.overlay import draw_outlines, write_png

    detector, frames = make_detector(arguments.detector), input_frames(arguments)

    def rows() -> Iterator[dict[str, Any]]:
        for number, (frame, _) in enumerate(frames):
            found, where = detector(frame.rgb), {"source": frame.source, "frame": frame.index}
            if arguments.overlay:
                # The number keeps apart inputs of one name.
                name = f"{number:06d}_{Path(frame.source).stem}.png"
                write_png(arguments.overlay / name, draw_outlines(frame.rgb, found))
            if not found:
                yield where | dict.fromkeys(("name", "score", "box", "outline"))
            for each in found:
                corners = each.outline.round(1)
                yield where | {
                    "name": each.name,
                    "score": round(each.score, 3),
                    "box": [round(edge, 1) for edge in each.box],
                    "outline": (corners if arguments.json else corners.ravel()).tolist(),
                }

    print_rows(rows(), arguments.json)


def _fetch(arguments: argparse.Namespace) -> None:
    try:
        from perception_core.articulation.outline.hub import fetch_detector

        classes = fetch_detector(arguments.name, arguments.out)
    except ModuleNotFoundError as error:
        raise InputError(f"converting needs {error.name}; run `pip install '.[hub]'` in the checkout") from error
    print_rows([{"detector": str(arguments.out), "classes": len(classes)}], arguments.json)
