"""Find the labelled sequences in a data set: the paper's layout, class folders, or a label file."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from perception_core.camera.region import Box
from perception_core.cloth.labels import read_spans
from perception_core.cloth.parts import PARTS_SUFFIX
from perception_core.cloth.sequences import ClothSequence, Example, Pictures, Recording
from perception_core.cloth.states import find_state, parse_state
from perception_core.errors import InputError
from perception_core.files import read_csv
from perception_core.recordings.reader import IMAGE_SUFFIXES

TABLE_SUFFIX = "data.csv"
COLUMNS = ("filename", "cloth_state", "false_labeling")
LABEL_FILE = "labels.csv"
_SHORTEST_MEAN_SPAN = 8  # frames

_Group = tuple[Path, Path, list[Example], bool]
"""What names a sequence, the folder that it lies in, its examples, and whether they are consecutive."""


def read_sequences(path: Path, roi: Box | None = None, topic: str | None = None) -> list[ClothSequence]:
    """`roi` and `topic` apply to a label file's recordings, in place of its own columns."""
    if path.is_file():
        return list(_recordings(path, roi, topic))
    if not path.is_dir():
        raise InputError(f"{path} does not exist; give a label file or the folder of a data set")
    tables, images = _walk(path)
    if not tables and (path / LABEL_FILE).is_file():
        return list(_recordings(path / LABEL_FILE, roi, topic))
    if roi:
        raise InputError(f"a region needs a label file, but {path} is a folder of images; crop them instead")
    groups = list(_tabled(tables, images) if tables else _in_class_folders(path, images))
    if not groups:
        raise InputError(
            f"{path} holds no *{TABLE_SUFFIX} with rows of {','.join(COLUMNS)}, no {LABEL_FILE}, "
            "and no images in folders named S1 to S10"
        )
    # The paper's data set has a folder for each cloth, and in it one for each manipulation.
    common = Path(os.path.commonpath([folder for _, folder, _, _ in groups]))
    return [
        Pictures(name, (*folder.relative_to(common).parts, name.name)[0], examples, consecutive)
        for name, folder, examples, consecutive in groups
    ]


def _recordings(table: Path, roi: Box | None, topic: str | None) -> Iterator[Recording]:
    if table.suffix.lower() not in (".csv", ".txt"):
        raise InputError(f"{table} is not a label file; give a CSV, such as `perception cloth label` writes")
    if not (recordings := read_spans(table)):
        raise InputError(f"{table} has no rows; label a recording with `perception cloth label`")
    for path, spans in recordings.items():
        if not path.exists():
            raise InputError(f"{table} lists {path}, which does not exist; paths are relative to the CSV")
        cloths, topics = ({span.row[name] for span in spans if span.row.get(name)} for name in ("cloth", "topic"))
        if len(cloths) > 1 or len(topics) > 1:
            raise InputError(f"{table} gives {path.name} more than one cloth or topic; a recording has one of each")
        spans = [span._replace(roi=roi or span.roi) for span in spans]
        yield Recording(path, min(cloths, default=path.name), spans, topic or min(topics, default=None))


def _walk(root: Path) -> tuple[list[Path], list[Path]]:
    """The tables and images below `root`. Hidden files and folders are passed over."""
    tables, images = [], []
    for folder, children, names in os.walk(root):
        children[:] = sorted(name for name in children if not name.startswith("."))
        for name in sorted(name for name in names if not name.startswith(".")):
            if name.endswith(TABLE_SUFFIX):
                tables.append(Path(folder, name))
            elif os.path.splitext(name)[1].lower() in IMAGE_SUFFIXES and not name.endswith(PARTS_SUFFIX):  # noqa: PTH122
                images.append(Path(folder, name))
    return tables, images


def _tabled(tables: Sequence[Path], images: Sequence[Path]) -> Iterator[_Group]:
    named = defaultdict(list)
    for image in images:
        named[image.stem].append(image)
    listed_by: dict[Path, Path] = {}
    for table in tables:
        examples = []
        # The authors' own training makes no use of `false_labeling`.
        for row in read_csv(table, COLUMNS[:2]):
            image = _listed_image(table, row["filename"], named.get(row["filename"], []))
            if (other := listed_by.setdefault(image, table)) != table:
                raise InputError(f"{image} is listed by both {other} and {table}; keep it in one")
            try:
                examples.append(Example(image, parse_state(row["cloth_state"])))
            except InputError as error:
                raise InputError(f"{table}, row {row['filename']!r}: {error}") from None
        if examples:
            yield table, table.parent, examples, _is_video(examples)


def _is_video(examples: Sequence[Example]) -> bool:
    """The layout does not say. A video's names differ in digits alone, and its states last."""
    names = {re.sub(r"\d+", "", image.stem) for image, _ in examples}
    spans = sum(1 for _ in groupby(state for _, state in examples))
    return len(names) == 1 and len(examples) >= _SHORTEST_MEAN_SPAN * spans


def _listed_image(table: Path, name: str, images: list[Path]) -> Path:
    if len(images) > 1:
        images = [image for image in images if image.is_relative_to(table.parent)] or images
        images = [image for image in images if image.suffix == ".jpg"] or images
    if not images:
        raise InputError(f"{table} lists {name}.jpg, which is nowhere in the data set; restore it or delete the row")
    if len(images) > 1:
        raise InputError(
            f"{table} lists {name}, which is in both {images[0].parent} and {images[1].parent}; rename one"
        )
    return images[0]


def _in_class_folders(root: Path, images: Sequence[Path]) -> Iterator[_Group]:
    """Class folders that lie side by side make one sequence, since one video's frames are spread over them."""
    groups, strays = defaultdict(list), []
    for image in images:
        inner = (folder for folder in image.parents if folder.is_relative_to(root) and folder != root)
        found = next(((folder, state) for folder in inner if (state := find_state(folder.name))), None)
        if found:
            groups[found[0].parent].append(Example(image, found[1]))
        else:
            strays.append(image)
    # A misspelt class folder would silently lose its state.
    for image in strays:
        if image.parent not in groups and any(folder in groups for folder in image.parents):
            raise InputError(f"{image.parent} lies among class folders but names no state; rename it S1 to S10")
    return ((folder, folder, examples, False) for folder, examples in groups.items())


def parts_file(image: Path) -> Path:
    """Where a rendered frame has its parts image."""
    return image.with_name(image.stem + PARTS_SUFFIX)
