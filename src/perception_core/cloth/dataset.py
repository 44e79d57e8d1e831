"""Labelled frames, laid out as the cloth paper's authors lay out theirs.

Any number of `*data.csv` lie below a root, with the columns `filename,cloth_state,false_labeling`. The image is
`<filename>.jpg`, anywhere below the root. Rendered frames also have `<filename>_parts.png` beside them.
"""

import os
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from perception_core.cloth.states import CLASSES, UNKNOWN
from perception_core.errors import InputError
from perception_core.files import read_csv

TABLE_SUFFIX = "data.csv"
COLUMNS = ("filename", "cloth_state", "false_labeling")

# The spelling is the authors'. They have no label for a frame without a cloth.
LABELS = {
    "S1": "flat",
    "S2": "semi-lifted-onehand",
    "S3": "semi-lifted-crambled",
    "S4": "semi-lifted-twohands",
    "S5": "folded",
    "S6": "diagonally Folded",
    "S7": "crampled",
    "S8": "lifted-onehand",
    "S9": "lifted",
    "S10": "semi-lifted-twohands-middle",
    UNKNOWN: UNKNOWN,
}
_CLASS_OF = {name.lower(): CLASSES.index(state) for state, label in LABELS.items() for name in (state, label)}


class Example(NamedTuple):
    image: Path
    label: int
    """An index into CLASSES."""


def read_sequences(root: Path) -> list[list[Example]]:
    """The examples of each table below `root`, in the order of their paths. Hidden folders are passed over."""
    if not root.is_dir():
        raise InputError(
            f"{root} is not a folder; give the root of a data set, such as `perception cloth render` writes"
        )
    tables: list[Path] = []
    folders_of: dict[str, list[str]] = defaultdict(list)
    for folder, children, names in os.walk(root):
        children[:] = [name for name in children if not name.startswith(".")]
        for name in names:
            if name.endswith(".jpg"):
                folders_of[name].append(folder)
            elif name.endswith(TABLE_SUFFIX) and not name.startswith("."):
                tables.append(Path(folder, name))
    sequences = [examples for table in sorted(tables) if (examples := _read_table(table, folders_of))]
    if not sequences:
        raise InputError(f"{root} holds no *{TABLE_SUFFIX} with rows of {','.join(COLUMNS)}")
    return sequences


def _read_table(table: Path, folders_of: dict[str, list[str]]) -> list[Example]:
    examples = []
    # The authors' own training makes no use of `false_labeling`.
    for row in read_csv(table, COLUMNS[:2]):
        name = f"{row['filename']}.jpg"
        if (label := _CLASS_OF.get(row["cloth_state"].lower())) is None:
            known = ", ".join(LABELS.values())
            raise InputError(f"{table}: {name} has the state {row['cloth_state']!r}; use S1 to S10 or one of {known}")
        folders = folders_of.get(name, [])
        if len(folders) > 1:
            folders = [folder for folder in folders if Path(folder).is_relative_to(table.parent)] or folders
        if not folders:
            raise InputError(f"{table} lists {name}, which is nowhere in the data set; restore it or delete the row")
        if len(folders) > 1:
            raise InputError(f"{table} lists {name}, which is in both {folders[0]} and {folders[1]}; rename one")
        examples.append(Example(Path(folders[0], name), label))
    return examples
