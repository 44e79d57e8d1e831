"""Results on standard output, as a table or as JSON lines, each row as soon as it is known."""

import argparse
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object a line instead of a table")


def print_rows(rows: Iterable[Mapping[str, Any]], as_json: bool) -> None:
    """A table's columns are the first row's keys. For rows that are still to come, they widen as needed."""
    widths: dict[str, int] = {}
    known = rows if isinstance(rows, Sequence) else ()
    for number, row in enumerate(rows):
        if as_json:
            print(json.dumps(row, allow_nan=False), flush=True)
            continue
        for each in (row,) if number else (row, *known):
            widths = {name: max(widths.get(name, len(name)), len(_cell(value))) for name, value in each.items()}
        if not number:
            print("  ".join(name.ljust(width) for name, width in widths.items()).rstrip())
        print("  ".join(_cell(value).ljust(widths[name]) for name, value in row.items()).rstrip(), flush=True)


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
