"""`perception articulation fit`."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from perception.cli.output import add_json_option, print_rows
from perception_core.errors import InputError

if TYPE_CHECKING:
    from perception_core.articulation.joints.model import JointFit

_JSON_ONLY = ("center_sd", "axis_sd", "noise", "too_short", "bic", "path")


def register(verbs: Any) -> None:
    fit = verbs.add_parser("fit", help="say what kind of joint moved a tracked part, and where its axis is")
    fit.add_argument("tracks", type=Path, nargs="+", metavar="TRACK", help="rows of x y z [qx qy qz qw], in metres")
    fit.add_argument("--tree", action="store_true", help="the tracks are parts of one object, recorded together")
    add_json_option(fit)
    fit.set_defaults(run=_fit)


def _fit(arguments: argparse.Namespace) -> None:
    rows = _tree_rows(arguments.tracks) if arguments.tree else _rows(arguments.tracks)
    if arguments.json:
        print_rows(rows, as_json=True)
    else:
        print_rows([{key: _short(row[key]) for key in row if key not in _JSON_ONLY} for row in rows], as_json=False)


def _rows(paths: list[Path]) -> Iterator[dict[str, Any]]:
    from perception_core.articulation.joints.tracks import read_track

    for path in paths:
        track = read_track(path)
        # Only now, so that a bad file is refused without waiting for Numba.
        from perception_core.articulation.joints.fit import fit_joint

        try:
            yield {"source": str(path), **_describe(fit_joint(track.positions, track.orientations))}
        except InputError as error:
            raise InputError(f"{path}: {error}") from error


def _tree_rows(paths: list[Path]) -> Iterator[dict[str, Any]]:
    from perception_core.articulation.joints.tracks import read_track
    from perception_core.articulation.joints.tree import fit_tree

    if len(set(paths)) < len(paths):
        raise InputError("a track is given twice; name each part of the tree once")
    for edge in fit_tree({str(path): read_track(path) for path in paths}):
        yield {"source": edge.child, "parent": edge.parent, **_describe(edge.fit)}


def _describe(fit: "JointFit") -> dict[str, Any]:
    import numpy as np

    points = int(np.isfinite(fit.values).sum())
    figures = ("axis", "center", "radius", "rms", "span", "axis_sd", "center_sd", "radius_sd", "noise", "path")
    # Adding zero turns -0.0 into 0.0.
    rounded = {
        name: None if (value := getattr(fit, name)) is None else (np.round(value, 7) + 0).tolist() for name in figures
    }
    return {
        "model": fit.model,
        **rounded,
        "points": points,
        "outliers": points - int(fit.inliers.sum()),
        "skipped": len(fit.values) - points,
        "bic": {name: round(value, 1) for name, value in fit.bic.items()},
        "too_short": fit.too_short,
        "note": fit.note or None,
    }


def _short(value: Any) -> Any:
    if isinstance(value, list):
        return [round(item, 3) + 0 for item in value]
    return f"{value:.4f}" if isinstance(value, float) else value
