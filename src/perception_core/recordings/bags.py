"""A bag's image topic as a stream of messages. The storage libraries load only once a bag is opened."""

import re
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from perception_core.errors import InputError
from perception_core.recordings.frame import OnProblem, list_entries, log_problem, unreadable

if TYPE_CHECKING:
    from perception_core.recordings.splits import SplitBag

# The recorder's name for a file: BAG_3.mcap, BAG_3.db3.zstd, BAG.bag.active.
_BAG_FILE = re.compile(r"(?P<bag>.*?)(_\d+)?\.(mcap|db3|bag)(\.zstd|\.active)?", re.IGNORECASE)


class ImageStream:
    """One image topic. Iterating, any number of times, gives (log time in ns, undecoded message)."""

    def __init__(self, bag: "SplitBag", topic: str | None, on_problem: OnProblem) -> None:
        from perception_core.recordings.messages import COMPRESSED_IMAGE, image_type

        self.path = bag.path
        self._bag = bag
        self._topic = self._bag.choose(topic)
        self._on_problem = on_problem
        self.topic = self._topic.name
        self.compressed = image_type(self._topic) == COMPRESSED_IMAGE

    def numbered(self, on_problem: OnProblem) -> Generator[tuple[int, int, Any], None, None]:
        """Yield (index, log time in ns, message). Lost messages are counted in the index."""
        return self._bag.messages(self._topic, on_problem)

    def __iter__(self) -> Iterator[tuple[int, Any]]:
        return ((log_time_ns, message) for _, log_time_ns, message in self.numbered(self._on_problem))


def open_image_stream(path: Path, topic: str | None = None, on_problem: OnProblem = log_problem) -> ImageStream:
    """Open a bag at `topic` or its only colour topic, or raise InputError."""
    return ImageStream(open_bag(path), topic, on_problem)


def open_bag(path: Path) -> "SplitBag":
    """From its folder, its metadata.yaml or one file. Raises InputError."""
    from perception_core.recordings.splits import SplitBag

    path = Path(path)
    try:
        path.stat()
        folder = path.parent if path.name == "metadata.yaml" else path
        files = _bag_files(folder) if folder.is_dir() else [path]
        if not files or not all(file.is_file() for file in files):
            raise InputError(f"{path} is not a bag: it holds no .mcap, .db3 or .bag file")
        return SplitBag(folder, files)
    except OSError as error:
        raise unreadable(path, error) from error


def is_bag_file(path: Path) -> bool:
    return _BAG_FILE.fullmatch(path.name) is not None


def is_one_bag(folder: Path, inputs: list[Path]) -> bool:
    """Whether a folder is one bag: it has a bag's metadata.yaml, or all its `inputs` are named as splits of one."""
    bags = {match and match["bag"] for match in (_BAG_FILE.fullmatch(file.name) for file in inputs)}
    return bags != {None} and (len(bags) == 1 or (folder / "metadata.yaml").exists())


def _bag_files(folder: Path) -> list[Path]:
    # A recorder that died while compressing leaves a whole file beside a part of its .zstd.
    files = filter(is_bag_file, list_entries(folder))
    return [file for file in files if not (file.is_dir() or (file.suffix == ".zstd" and file.with_suffix("").exists()))]
