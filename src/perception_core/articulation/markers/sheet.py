"""A page of markers at true size, with where the ridge goes and how to make a tab. Drawn in millimetres."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path as Outline

from perception_core.articulation.grasp import ARUCO_NUMBERS, TAB_LENGTH, Grasp
from perception_core.articulation.markers.printing import Kind, sticker
from perception_core.errors import InputError
from perception_core.files import require_new, write_bytes

PAGE = (210.0, 279.4)
"""A4's width and Letter's height, so that it fits both unscaled."""
PNG_DPI = 300
_SUFFIXES = (".pdf", ".svg", ".png")
_LEFT, _CARDS_TOP, _CARDS_HEIGHT, _CARD_WIDTH, _COLUMNS = 15.0, 250.0, 172.0, 60.0, 3
_LABEL, _LEAST_ARROW = 5.0, 3.0
_TAB_LENGTH, _TAB_ABOVE_FINGERTIPS = 1000 * TAB_LENGTH, 10.0
_PALE, _INK = "0.88", "0.35"
"""Greys, so that nothing but the marker is black."""


def write_sheet(path: Path, kind: Kind, grasp: Grasp | None = None, overwrite: bool = False) -> int:
    """Returns how many markers are on it."""
    require_new(path, overwrite, _SUFFIXES)
    # A code holds whole millimetres, and the drawing must agree with it.
    grasp = Grasp.of_text((grasp or Grasp()).text()) or Grasp()
    if kind == "aruco" and grasp != Grasp(ridge=grasp.ridge):
        raise InputError("an ArUco marker always means the standard lengths; use --kind qr for others")
    figure = Figure(figsize=(PAGE[0] / 25.4, PAGE[1] / 25.4))
    page = figure.add_axes((0, 0, 1, 1), xlim=(0, PAGE[0]), ylim=(0, PAGE[1]))
    page.set_axis_off()
    _write(page, _LEFT, 263, "Grasp markers", size=13, ha="left", color="black", weight="bold")
    advice = (
        "Print at 100%, not fit to page, on matt paper. Cut along the dashes and stick the card down flat,\n"
        "wholly on the part, with the arrow's tip at the side of the tab or the handle. Use each number once."
    )
    _write(page, _LEFT, 256, advice, size=8, ha="left")
    count = _draw_cards(page, kind, grasp)
    _draw_tab(page, grasp)
    _draw_book(page)
    _draw_ruler(page)
    content = io.BytesIO()
    figure.savefig(content, format=path.suffix[1:].lower(), dpi=PNG_DPI)
    try:
        write_bytes(path, content.getvalue())
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; choose another --out") from error
    return count


def _draw_cards(page: Axes, kind: Kind, grasp: Grasp) -> int:
    half, offset, thickness = 500 * sticker(kind, 0, grasp).side, 1000 * grasp.offset, 1000 * grasp.thickness
    if offset < (least := half + thickness / 2 + _LEAST_ARROW):
        raise InputError(
            f"a ridge {offset:g} mm away would cover the marker; give an --offset of {least / 1000:g} or more"
        )
    height = _LABEL + half + offset + thickness / 2 + 2
    reaches_ridge = height <= _CARDS_HEIGHT
    height = height if reaches_ridge else _CARDS_HEIGHT / 2
    count = _COLUMNS * int(_CARDS_HEIGHT / height + 1e-6)
    for place, number in enumerate((ARUCO_NUMBERS[grasp.ridge] if kind == "aruco" else range(count))[:count]):
        left, bottom = _LEFT + place % _COLUMNS * _CARD_WIDTH, _CARDS_TOP - (place // _COLUMNS + 1) * height
        x, y = left + _CARD_WIDTH / 2, bottom + _LABEL + half
        _draw_cells(page, sticker(kind, number, grasp).cells, x, y, 2 * half)
        _write(
            page,
            x,
            bottom + _LABEL / 2,
            f"ArUco {number}, for a {grasp.ridge}" if kind == "aruco" else grasp.text(number),
        )
        tip = y + offset - thickness / 2 if reaches_ridge else bottom + height - 2
        _arrow(page, (x, y + half + 1), (x, tip), "-|>")
        cut: dict[str, Any] = {"fill": False, "ec": "0.6", "lw": 0.4, "ls": (0, (6, 6))}
        page.add_patch(Rectangle((x - half, y - half), 2 * half, tip - y + half, **cut))
        if tip - y - half > 10:
            _write(page, x + 1.5, (y + half + tip) / 2, f"ridge's middle\n{offset:g} mm from\nthe centre", ha="left")
        if reaches_ridge:
            page.add_patch(Rectangle((x - _TAB_LENGTH / 2, tip), _TAB_LENGTH, thickness, fc=_PALE, ec="none"))
    return count


def _draw_cells(page: Axes, cells: np.ndarray, x: float, y: float, side: float) -> None:
    """As one shape, because viewers smooth pictures and leave hairlines between separate squares."""
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)])
    corners = (np.argwhere(cells.T == 0)[:, None] + square) / len(cells) - 0.5
    outline = Outline.make_compound_path(*(Outline(each * (side, -side) + (x, y), closed=True) for each in corners))
    page.add_patch(PathPatch(outline, fc="black", ec="none", snap=False))


def _draw_tab(page: Axes, grasp: Grasp) -> None:
    tall, thick = 1000 * grasp.height + _TAB_ABOVE_FINGERTIPS, 1000 * grasp.thickness
    scale, floor = min(1.0, 35 / tall, 20 / thick), 34.0
    _write(page, _LEFT, 73.5, "The tab: a stiff block, from the side and the end", size=8, ha="left", color="black")
    for left, width in ((_LEFT + 13, _TAB_LENGTH), (_LEFT + 63, thick)):
        page.add_patch(Rectangle((left, floor), scale * width, scale * tall, fc=_PALE, ec=_INK, lw=0.6))
        _arrow(page, (left, floor - 2.5), (left + scale * width, floor - 2.5), "<|-|>")
        _write(page, left + scale * width / 2, floor - 5.5, f"{width:g} mm")
    _arrow(page, (_LEFT + 10.5, floor), (_LEFT + 10.5, floor + scale * tall), "<|-|>")
    _write(page, _LEFT + 9.5, floor + scale * tall / 2, f"{tall:g} mm", ha="right")


def _draw_book(page: Axes) -> None:
    left, bottom, width, height = 112.0, 28.0, 32.0, 41.0
    _write(page, left, 73.5, "On a book, from above", size=8, ha="left", color="black")
    page.add_patch(Rectangle((left, bottom), width, height, fill=False, ec=_INK, lw=0.6))
    page.plot((left, left), (bottom, bottom + height), color=_INK, lw=2.5)
    _write(page, left + 2.5, bottom + height / 2, "spine", rotation=90)
    for name, y, tall, colour in (("tab", 53.0, 2.0, _INK), ("card", 39.0, 14.0, _PALE)):
        page.add_patch(Rectangle((left + width - 9, y), 9, tall, fc=colour, ec=_INK, lw=0.6))
        _write(page, left + width - 10.5, y + tall / 2, name, ha="right")
    advice = (
        "Put the card and the tab flush\nwith the fore-edge, square to it.\nTape the tab along that edge\n"
        "alone, so that it can swivel.\n\nOn a door or a drawer, the\nhandle is the ridge."
    )
    _write(page, left + width + 4, 49, advice, size=8, ha="left")


def _draw_ruler(page: Axes) -> None:
    marks = np.arange(101)
    page.vlines(_LEFT + marks, 15, 16.5 + (marks % 5 == 0) + (marks % 10 == 0), color="black", lw=0.4, snap=False)
    for mark in marks[::10]:
        _write(page, _LEFT + mark, 20.5, str(mark))
    _write(page, _LEFT + 106, 17.5, "This must measure 100 mm.", size=8, ha="left")


def _arrow(page: Axes, start: tuple[float, float], end: tuple[float, float], style: str) -> None:
    look = {"arrowstyle": style, "color": _INK, "lw": 0.6, "shrinkA": 0, "shrinkB": 0, "mutation_scale": 7}
    page.annotate("", end, start, arrowprops=look)


def _write(page: Axes, x: float, y: float, text: str, size: float = 6.5, **options: Any) -> None:
    page.text(x, y, text, size=size, **{"ha": "center", "va": "center", "color": _INK, **options})
