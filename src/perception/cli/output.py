"""Results on standard output, as a table or as JSON lines, each row as soon as it is known."""

import argparse
import json
from collections.abc import Iterable, Mapping
from typing import Any


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object a line instead of a table")


def print_rows(rows: Iterable[Mapping[str, Any]], as_json: bool) -> None:
    """A table's columns are the first row's keys; they widen when a later value needs it."""
    widths: dict[str, int] = {}
    for row in rows:
        if as_json:
            print(json.dumps(row, allow_nan=False), flush=True)
            continue
        cells = {name: _cell(value) for name, value in row.items()}
        first = not widths
        widths = {name: max(widths.get(name, len(name)), len(cell)) for name, cell in cells.items()}
        if first:
            print("  ".join(name.ljust(width) for name, width in widths.items()).rstrip())
        print("  ".join(cell.ljust(widths[name]) for name, cell in cells.items()).rstrip(), flush=True)


def _cell(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:.3f}"
    if isinstance(value, list | tuple):
        return ",".join(f"{item:g}" if isinstance(item, float) else str(item) for item in value)
    text = str(value)
    # A file name may hold line breaks or terminal escapes.
    return text if text.isprintable() else ascii(text)
