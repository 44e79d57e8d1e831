"""rosbag2's SQLite files."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from perception_core.recordings.storage import Damaged, Messages, Storage, Topic, read_fields


class SqliteStorage(Storage):
    MAGIC = b"SQLite format 3\0"

    def __init__(self, path: Path) -> None:
        logs = [log for suffix in ("-wal", "-journal") if (log := Path(f"{path}{suffix}")).exists()]
        if logs := [log for log in logs if log.stat().st_size]:
            # A crash left messages in a log. Replaying it writes to the database, so that is done on a copy.
            self._scratch = tempfile.TemporaryDirectory(prefix="perception-")
            for file in (path, *logs):
                shutil.copyfile(file, Path(self._scratch.name, file.name))
            path = Path(self._scratch.name, path.name)
            with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(path)) as database:
                database.execute("PRAGMA journal_mode = DELETE")
        super().__init__(path)

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        try:
            # Without `immutable`, even a read-only connection makes -wal and -shm files beside the input.
            uri = f"{self.path.absolute().as_uri()}?immutable=1"
            with closing(sqlite3.connect(uri, uri=True, check_same_thread=False)) as database:
                database.execute("PRAGMA writable_schema = ON")  # accepts a file shorter than its header says
                yield database
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            raise Damaged(str(error)) from error

    def _survey(self) -> dict[int, Topic]:
        topics = {}
        try:
            with self._connect() as database:
                # Fetched first: an error in another query sends an open cursor back to its start, without end.
                rows = database.execute("SELECT id, name, type, serialization_format FROM topics").fetchall()
                for channel, *fields in rows:
                    try:
                        if database.execute("SELECT 1 FROM messages WHERE topic_id = ? LIMIT 1", [channel]).fetchone():
                            topics[channel] = Topic(*map(str, fields))
                    except sqlite3.DatabaseError:
                        self.damaged = True
        except Damaged:
            self.damaged = True
        return topics

    def messages(self, channels: set[int]) -> Messages:
        with self.path.open("rb") as file:
            page_size, pages = read_fields(file, ">16xH10xI")
        if self.path.stat().st_size >= pages * (1 << 16 if page_size == 1 else page_size):
            yield from self._rows(channels)
            return
        # SQLite fills the rest of a cut page with zeros, so the last message that reads well cannot be trusted.
        held: list[tuple[int, int, bytes | memoryview] | None] = []
        with suppress(Damaged):
            for row in self._rows(channels):
                if row is not None:
                    yield from held
                    held = []
                held.append(row)
        raise Damaged("the file is shorter than its header says")

    def _rows(self, channels: set[int]) -> Messages:
        # One query a row: a cursor reads ahead, so a bad row would take the good one before it, and all after it.
        wanted = ",".join(map(str, channels))
        following = (
            f"SELECT id, topic_id, timestamp FROM messages WHERE id > ? AND topic_id IN ({wanted}) ORDER BY id LIMIT 1"
        )
        with self._connect() as database:
            row_id = -1
            while row := database.execute(following, [row_id]).fetchone():
                if row[0] <= row_id:
                    raise Damaged("rows are out of order")
                row_id, channel, log_time_ns = row
                try:
                    with database.blobopen("messages", "data", row_id, readonly=True) as blob:
                        message = int(channel), int(log_time_ns), blob.read()
                except (sqlite3.DatabaseError, TypeError, ValueError):
                    yield None
                else:
                    yield message
