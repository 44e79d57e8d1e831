"""`perception articulation markers|read-markers`."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from perception.cli.frames import add_topic_option, input_frames
from perception.cli.output import add_json_option, print_rows

_GRASP_OPTIONS = {
    "offset": "from the marker's centre to the middle of the ridge",
    "height": "of the fingertips above the marker",
    "thickness": "of the ridge",
}


def register(verbs: Any) -> None:
    sheet = verbs.add_parser("markers", help="write a sheet of grasp markers to print")
    sheet.add_argument("--out", type=Path, required=True, metavar="FILE", help="a .pdf, .svg or .png")
    sheet.add_argument("--kind", choices=("aruco", "qr"), default="aruco", help="(default: %(default)s)")
    sheet.add_argument("--ridge", default="tab", help="what the fingers close on: tab (the default), bar or handle")
    for name, meaning in _GRASP_OPTIONS.items():
        sheet.add_argument(f"--{name}", type=float, metavar="METRES", help=f"{meaning} (QR only)")
    sheet.add_argument("--overwrite", action="store_true", help="replace a file that exists")
    add_json_option(sheet)
    sheet.set_defaults(run=_sheet)

    read = verbs.add_parser("read-markers", help="list the QR codes and ArUco markers in every frame")
    read.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="an image, folder, video or bag")
    add_topic_option(read)
    add_json_option(read)
    read.set_defaults(run=_read)


def _sheet(arguments: argparse.Namespace) -> None:
    from perception_core.articulation.grasp import Grasp
    from perception_core.articulation.markers.sheet import write_sheet
    from perception_core.config import validated

    given = {name: value for name in _GRASP_OPTIONS if (value := getattr(arguments, name)) is not None}
    grasp = validated(Grasp, {**given, "ridge": arguments.ridge}, "the grasp, in metres")
    count = write_sheet(arguments.out, arguments.kind, grasp, arguments.overwrite)
    print_rows([{"sheet": str(arguments.out), "kind": arguments.kind, "markers": count}], arguments.json)


def _read(arguments: argparse.Namespace) -> None:
    from perception_core.articulation.markers.reading import find_markers

    frames, fields = input_frames(arguments), ("ridge", *_GRASP_OPTIONS)

    def rows() -> Iterator[dict[str, Any]]:
        for frame, _ in frames:
            where, markers = {"source": frame.source, "frame": frame.index}, find_markers(frame.rgb)
            if not markers:
                yield where | dict.fromkeys(("kind", "text", *fields, "corners"))
            for marker in markers:
                grasp = {name: getattr(marker.grasp, name, None) for name in fields}
                corners = marker.corners.round(2).ravel().tolist()
                yield {**where, "kind": marker.kind, "text": marker.text, **grasp, "corners": corners}

    print_rows(rows(), arguments.json)
