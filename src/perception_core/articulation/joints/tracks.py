"""Track files: a sample a line, as `x y z`, `x y z qx qy qz qw`, or that and two more numbers, or under a header."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from perception_core.articulation.joints.model import Floats
from perception_core.errors import InputError
from perception_core.files import read_text

MAX_BYTES = 32 << 20
_POSITION, _QUATERNION = ("x", "y", "z"), ("qx", "qy", "qz", "qw")
_MISSING = {"", "na", "n/a", "null", "none", "-"}
_METRES = {"": 1.0, "m": 1.0, "cm": 0.01, "mm": 0.001}
_NAME = re.compile(
    r"(?:.*?[^a-z])??(?:(?P<turn>q|quat|quaternion|orientation|rotation|rot)|p|t|pos|position|translation|point)?[._ ]?"
    r"(?P<axis>[xyzw])(?:[_ ]?pos(?:ition)?)?(?:[_ ]?[\[(]?(?P<unit>mm|cm|m)[\])]?| ?[\[(](?P<other>.*)[\])])?"
)
_HINT = re.compile(r"time|stamp|frame|index|(?<![a-z])(t|id|mm|cm|q?[xyzw]|q\d)(?![a-z])")
_SPREADSHEET_ERROR = r"#(?:N/A|[A-Z/0]+[!?])"
_COMMENT = re.compile(rf"(?!{_SPREADSHEET_ERROR})#|%|//")


@dataclass(frozen=True)
class Track:
    positions: Floats
    """(n, 3) in metres. A skipped row stays as NaN, so that tracks which were recorded together stay in step."""
    orientations: Floats | None = None
    """(n, 4) as x y z w."""
    skipped: int = 0


def read_track(path: Path | str) -> Track:
    text = read_text(Path(path), MAX_BYTES)
    try:
        return _parse(text)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except csv.Error as error:
        raise InputError(f"{path} is not a table of numbers: {error}") from error


def _parse(text: str) -> Track:
    lines = [
        (number, line) for number, line in enumerate(text.replace("−", "-").splitlines(), 1) if line.strip(' \t,;"')
    ]
    body = [(number, kept) for number, line in lines if (kept := _COMMENT.split(line, maxsplit=1)[0]).strip(' \t,;"')]
    delimiter = _delimiter([line for _, line in body[-20:]])
    rows = [(number, _cells(line, delimiter)) for number, line in body]
    first = next((index for index, (_, cells) in enumerate(rows) if _is_sample(cells)), None)
    if first is None:
        raise InputError("it holds no samples; write one a line, as `x y z` or `x y z qx qy qz qw`")
    # A header may be commented out, as NumPy and `rostopic` write it.
    above = {number: _cells(line.lstrip("#%/ "), delimiter) for number, line in lines if number < rows[first][0]}
    remarks = {number for number in above.keys() - dict(rows).keys() if len(above[number]) != len(rows[first][1])}
    if in_other_units := [number for number in remarks if {"mm", "cm"} & set(above[number])]:
        raise InputError(f"line {min(in_other_units)} speaks of mm or cm; put the unit in a header, as in `x [mm]`")
    start = max((number for number, names in above.items() if number not in remarks and _columns(names)), default=0)
    header = above.get(start)
    if header is None and first:
        _check_title(*rows[first - 1])
        start = rows[first - 1][0]
    rows = [(number, cells) for number, cells in rows if number > start and cells != header]
    if header and set(units := [cell.strip("[]()").lower() for cell in rows[0][1]]) <= {*_METRES, "-", "s", "ms", "ns"}:
        header = [
            f"{name}[{unit}]" if unit in _METRES and unit else name for name, unit in zip(header, units, strict=False)
        ]
        del rows[0]
    table = _table(rows, header)
    if not np.isfinite(table[:, 3:]).any():
        table = table[:, :3]
    missing = ~np.isfinite(table).all(axis=1)
    table[missing] = np.nan
    if table.shape[1] == 3:
        return Track(table, None, int(missing.sum()))
    lengths = np.linalg.norm(table[:, 3:], axis=1)
    if (bad := np.flatnonzero(np.abs(lengths - 1) > 0.05)).size:
        raise InputError(
            f"line {rows[bad[0]][0]}: the quaternion has length {lengths[bad[0]]:.3g}, not 1; "
            "write NaN for a lost sample, or name the columns in a header"
        )
    return Track(table[:, :3], table[:, 3:], int(missing.sum()))


def _check_title(number: int, cells: list[str]) -> None:
    """Words above the samples are passed over, unless they hint that the columns are not the usual ones."""
    if len(cells) >= 3 and (
        _HINT.search(" ".join(cells).lower()) or sum(_number(cell) is not None for cell in cells if cell) > 1
    ):
        raise InputError(f"line {number} is neither numbers nor a header that names the columns x, y and z")


def _delimiter(lines: list[str]) -> str:
    """A semicolon or a tab wins, because the commas beside them are decimal. So are those in `1,5 2,5 3,5`."""
    for mark in ";\t|":
        if 2 * sum(line.count(mark) >= 2 for line in lines) > len(lines):
            return mark
    commas = sum("," in line and not re.search(r"\d,\d+ +[-+\d]|\d +[-+]?\d+,\d", line) for line in lines)
    return "," if 2 * commas > len(lines) else " "


def _cells(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        # A unit in brackets belongs to the name before it.
        line = " ".join(line.split()).replace(" [", "[").replace(" (", "(")
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def _number(cell: str) -> float | None:
    try:
        # Python would read 1_0 as ten.
        return None if "_" in cell else float(cell.replace(",", "."))
    except ValueError:
        return np.nan if cell.lower() in _MISSING or re.fullmatch(_SPREADSHEET_ERROR, cell) else None


def _is_sample(cells: list[str]) -> bool:
    numbers = [_number(cell) is not None for cell in cells if cell]
    return sum(numbers) >= 3 or (sum(numbers) == len(numbers) == 2)


def _columns(header: list[str]) -> dict[str, tuple[int, float]]:
    """By coordinate, its column and its factor to SI units. Empty unless x, y and z are all named."""
    named = []
    for index, name in enumerate(header):
        if match := _NAME.fullmatch(name.lower()):
            named.append(("q" * bool(match["turn"] or match["axis"] == "w") + match["axis"], index, match))
    if not {key for key, _, _ in named} >= set(_POSITION):
        return {}
    bare, turns = {name.lower() for name in header}, {key for key, _, _ in named} & set(_QUATERNION)
    columns: dict[str, tuple[int, float]] = {}
    for key, index, match in named:
        if (key in bare and header[index].lower() != key and match.start("axis") > 1) or (
            match["turn"] in ("rot", "rotation") and "qw" not in turns
        ):
            continue  # Such as a velocity beside a plain x, or Euler angles.
        if key == "qw" and key in columns and not match["turn"]:
            continue  # A width.
        if key in columns:
            raise InputError(f"both {header[columns[key][0]]!r} and {header[index]!r} name {key}; rename one")
        if match["other"] and key in _POSITION:
            raise InputError(f"the unit of {header[index]!r} is unknown; use m, cm or mm")
        columns[key] = index, _METRES[match["unit"] or ""]
    return columns


def _table(rows: list[tuple[int, list[str]]], header: list[str] | None) -> Floats:
    """(n, 3) or (n, 7)."""
    if header is None:
        width = max(max((index + 1 for index, cell in enumerate(cells) if cell), default=0) for _, cells in rows[:20])
        if width not in (3, 7, 9):
            raise InputError(
                f"it has {width} columns, not 3, 7 or 9; add a header that says which are x, y, z and qx, qy, qz, qw"
            )
        columns = {name: (index, 1.0) for index, name in enumerate((_POSITION + _QUATERNION)[:width])}
    else:
        width, columns = len(header), _columns(header)
    turns = [name for name in _QUATERNION if name in columns]
    if header and any(re.fullmatch(r"q_?\d", name.lower()) for name in header):
        raise InputError("numbered quaternion columns leave their order open; name them qx, qy, qz and qw")
    if 0 < len(turns) < 4:
        raise InputError(f"the header names only {', '.join(turns)} of qx, qy, qz and qw; name all four")
    wanted = [columns[name] for name in (*_POSITION, *turns)]
    least = width if header is None else len(header) - next(i for i, name in enumerate(reversed(header)) if name)
    table = []
    for number, cells in rows:
        if len(cells) < least or any(cells[width:]):
            if all((value := _number(cell)) is not None and np.isnan(value) for cell in cells):
                cells = [""] * width
            else:
                raise InputError(f"line {number} has {len(cells)} columns, not {least}; complete or delete it")
        values = [_number(cells[index]) for index, _ in wanted]
        if None in values:
            cell = cells[wanted[values.index(None)][0]]
            raise InputError(f"line {number}: {cell[:40]!r} is not a number; write NaN for a lost sample")
        table.append(values)
    return np.array(table, float).reshape(-1, len(wanted)) * [factor for _, factor in wanted]
