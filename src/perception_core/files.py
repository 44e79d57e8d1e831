"""Atomic writes, and the one way in which YAML and CSV files are read."""

import csv
import io
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from perception_core.errors import InputError

MAX_YAML_BYTES = 1 << 20
MAX_CSV_BYTES = 1 << 28
MAX_CSV_COLUMNS = 1024


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a path to write to; it replaces `path` only when the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # The suffix stays, because writers such as OpenCV choose the format by it.
    draft = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with atomic_path(path) as draft:
        draft.write_bytes(content)


def require_new(path: Path, overwrite: bool, suffixes: Sequence[str]) -> None:
    """For a file that the user names: a slip must not cost them another."""
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise InputError(f"cannot write {path}; name a file that ends in {' or '.join(suffixes)}")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists already; choose another name, or ask to overwrite it")


def write_yaml(path: Path, content: dict[str, Any], compact: bool = False) -> None:
    """`compact` puts each innermost list or mapping on one line."""
    style = None if compact else False
    text = yaml.safe_dump(content, sort_keys=False, allow_unicode=True, width=120, default_flow_style=style)
    write_bytes(path, text.encode())


def read_text(path: Path, max_bytes: int) -> str:
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path} is larger than the limit of {max_bytes >> 20} MiB")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from error


class _UniqueKeyLoader(yaml.SafeLoader):
    """PyYAML keeps the last of two equal keys, which would silently drop a limit that the user wrote."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        for position, (key, _) in enumerate(node.value):
            if key.value in keys[:position]:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


# As in YAML 1.2, yes, no, on and off are text. As booleans they would pass for the numbers 1 and 0.
_UniqueKeyLoader.add_constructor(
    "tag:yaml.org,2002:bool", lambda _, node: {"true": True, "false": False}.get(node.value.lower(), node.value)
)


def read_yaml(path: Path) -> dict[str, Any]:
    # Text pasted from a web page has no-break spaces, which YAML does not take for spaces.
    text = read_text(path, MAX_YAML_BYTES).replace("\xa0", " ")
    try:
        content = yaml.load(text, _UniqueKeyLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        raise InputError(f"{path}, line {line}: not valid YAML: {error.problem}") from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold YAML lines of the form 'name: value'")
    return content


def read_csv(path: Path, columns: Sequence[str]) -> list[dict[str, str]]:
    """Return the rows by lower-case column name, trimmed, without blank rows. `columns` must all be present."""
    try:
        rows = [[cell.strip() for cell in row] for row in csv.reader(io.StringIO(read_text(path, MAX_CSV_BYTES)))]
    except csv.Error as error:
        raise InputError(f"{path} is not valid CSV: {error}") from error
    header, *body = [row for row in rows if any(row)] or [[]]
    header = [name.lower() for name in header]
    if missing := [name for name in columns if name not in header]:
        raise InputError(
            f"{path} lacks the column {missing[0]!r}: its first row must name {','.join(columns)}, "
            f"separated by commas, but reads {','.join(header)[:80]!r}"
        )
    if repeated := [name for name in columns if header.count(name) > 1]:
        raise InputError(f"{path} has two columns named {repeated[0]!r}; rename one")
    width = max(map(len, rows))
    if width > MAX_CSV_COLUMNS:
        raise InputError(f"{path} has more than the limit of {MAX_CSV_COLUMNS} columns")
    # A cell with no heading of its own gets one, so that writing the rows back loses nothing.
    header += [""] * (width - len(header))
    names = [
        name if name and name not in header[:index] else f"column_{index + 1}" for index, name in enumerate(header)
    ]
    return [dict(zip(names, row + [""] * width, strict=False)) for row in body]
