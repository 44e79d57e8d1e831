"""The files of one bag, read in turn. Each file describes itself, so metadata.yaml is not needed."""

import tempfile
from collections.abc import Generator, Set
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import zstandard

from perception_core.errors import FrameError, InputError
from perception_core.files import read_yaml
from perception_core.recordings.frame import OnProblem, cut_short, skipped, unreadable
from perception_core.recordings.messages import deserialize, image_type
from perception_core.recordings.storage import ZSTD_MAGIC, Damaged, Storage, Topic
from perception_core.recordings.storage_mcap import McapStorage
from perception_core.recordings.storage_ros1 import Ros1Storage
from perception_core.recordings.storage_sqlite import SqliteStorage
from perception_core.recordings.topics import choose_topic


class SplitBag:
    def __init__(self, path: Path, files: list[Path]) -> None:
        self.path, self._files = path, files
        self._storages: dict[Path, Storage] = {}
        self._unpacked: tuple[Path, Any] | None = None  # the .zstd file last opened, and its temporary copy
        self._topics: dict[Path, set[Topic]] = {}
        self._faults: dict[Path, str] = {}
        for file in files:
            try:
                storage = self._storage(file)
            except InputError as error:
                self._faults[file] = str(error)
            else:
                self._topics[file] = set(storage.topics.values())
                if storage.damaged:
                    self._faults[file] = cut_short(file) if storage.topics else f"{file} is cut short or damaged"

    @property
    def topics(self) -> list[Topic]:
        return sorted(set().union(*self._topics.values()))

    def choose(self, wanted: str | None) -> Topic:
        topics = self.topics
        images = {topic.name: topic for topic in topics if image_type(topic)}
        if not topics:
            fault = next(iter(self._faults.values()), f"{self.path} is empty")
            raise InputError(f"{fault}; the bag holds no readable message")
        if not images:
            names = sorted({topic.name for topic in topics})
            listing = ", ".join(names[:10]) + (f" and {len(names) - 10} more" if len(names) > 10 else "")
            listing += "".join(f" ({fault})" for fault in list(self._faults.values())[:1])
            raise InputError(f"{self.path} has no image topic with messages; its topics are: {listing}")
        return images[choose_topic(self.path, images, wanted, lambda name: self.first_message(images[name]))]

    def messages(self, topic: Topic, on_problem: OnProblem) -> Generator[tuple[int, int, Any], None, None]:
        """Yield (index, log time in ns, message)."""
        for index, _, log_time_ns, message in self.interleaved({topic}, on_problem):
            yield index, log_time_ns, message

    def interleaved(
        self, topics: Set[Topic], on_problem: OnProblem
    ) -> Generator[tuple[int, Topic, int, Any], None, None]:
        """Yield (index, topic, log time in ns, message) in recorded order."""
        for name in self._missing_files():
            on_problem(f"{self.path}: {name} is listed in metadata.yaml but missing; its frames are not counted")
        index = -1
        for file in self._files:
            if topics.isdisjoint(self._topics.get(file, ())):
                if file in self._faults:
                    on_problem(self._faults[file])
                continue
            try:
                storage = self._storage(file)
                for entry in storage.messages({key for key, found in storage.topics.items() if found in topics}):
                    index += 1
                    try:
                        if entry is None:
                            raise FrameError("its part of the file is corrupt")
                        topic = storage.topics[entry[0]]
                        yield index, topic, entry[1], deserialize(entry[2], topic)
                    except FrameError as error:
                        on_problem(skipped(self.path, index, error, "frame" if len(topics) == 1 else "message"))
            except Damaged:
                on_problem(cut_short(file))
            except OSError as error:
                raise unreadable(file, error) from error

    def first_message(self, topic: Topic) -> Any:
        """None if the topic has no sound one."""
        with closing(self.messages(topic, lambda problem: None)) as messages:
            return next((message for _, _, message in messages), None)

    def _missing_files(self) -> list[str]:
        with suppress(InputError, KeyError, TypeError):
            listed = read_yaml(self.path / "metadata.yaml")["rosbag2_bagfile_information"]["relative_file_paths"]
            present = {file.name.removesuffix(".zstd") for file in self._files}
            return [name for name in listed if Path(name).name.removesuffix(".zstd") not in present]
        return []

    def _storage(self, file: Path) -> Storage:
        if file in self._storages:
            return self._storages[file]
        content = file
        if _magic(file).startswith(ZSTD_MAGIC):
            content = self._unpack(file)
        magic = _magic(content)
        for kind in (McapStorage, SqliteStorage, Ros1Storage):
            if magic.startswith(kind.MAGIC):
                return self._storages.setdefault(file, kind(content))
        raise InputError(f"{file} is not an MCAP, SQLite or ROS 1 bag" if file.stat().st_size else f"{file} is empty")

    def _unpack(self, file: Path) -> Path:
        """Unpack to a temporary file that replaces the last, so a long bag needs room for one split only."""
        if self._unpacked is not None:
            self._storages.pop(self._unpacked[0], None)
            self._unpacked[1].close()
        copy = tempfile.NamedTemporaryFile(prefix="perception-")  # noqa: SIM115 - it lives until the next is needed
        self._unpacked = file, copy
        try:
            with file.open("rb") as packed, suppress(zstandard.ZstdError):
                zstandard.ZstdDecompressor().copy_stream(packed, copy)
            copy.flush()
        except OSError as error:
            raise InputError(f"cannot unpack {file}: {error.strerror}; set TMPDIR to a folder with room") from error
        return Path(copy.name)


def _magic(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(16)
