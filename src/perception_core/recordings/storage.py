"""What the three bag file formats have in common, and the walk through the two that are made of chunks.

rosbags refuses a file without its index and stops at the first bad chunk, so the records are walked here instead.
"""

import bz2
import io
import struct
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, Literal, NamedTuple

import lz4.frame
import zstandard

MAX_CHUNK_BYTES = 1 << 30
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"

# (channel, log time in ns, serialised message), or None for a message that is known to be lost.
Messages = Generator[tuple[int, int, bytes | memoryview] | None, None, None]


class Damaged(Exception):
    """The file cannot be read from here on."""


class Topic(NamedTuple):
    name: str
    type: str  # as ROS 2 spells it: sensor_msgs/msg/Image
    serialization: str  # cdr or ros1


class Storage(ABC):
    """One file of a bag. It holds nothing open between calls."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.damaged = False
        self.topics = self._survey()

    @abstractmethod
    def _survey(self) -> dict[int, Topic]:
        """The topics that have messages, by channel number."""

    @abstractmethod
    def messages(self, channels: set[int]) -> Messages:
        """The channels' messages in the order recorded. Raises Damaged where the file breaks off."""


class Record(NamedTuple):
    kind: Literal["message", "chunk", "index", "end", "other"]
    size: int  # of the payload
    channel: int = 0
    log_time_ns: int = 0
    listed: int = 0  # of an index: how many of the channel's messages the chunk before it holds
    compression: str = ""
    checksum: int = 0  # CRC-32 of an unpacked chunk; 0 where there is none


def decompress(packed: bytes | memoryview, compression: str) -> bytes:
    """Unpack as much as is there, so that a cut-off chunk gives up its first messages."""
    unpackers: dict[str, Callable[[], bytes]] = {
        "zstd": lambda: _read_limited(zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True).read),
        "lz4": lambda: _read_limited(lz4.frame.LZ4FrameFile(io.BytesIO(packed)).read1),
        "bz2": lambda: _read_limited(bz2.BZ2File(io.BytesIO(packed)).read1),
    }
    if compression in ("", "none"):
        return bytes(packed)
    try:
        return unpackers[compression]()
    except (KeyError, OSError, RuntimeError, zstandard.ZstdError) as error:
        raise Damaged(f"cannot unpack {compression}: {error}") from error


def _read_limited(read: Callable[[int], bytes]) -> bytes:
    parts, size = [], 0
    with suppress(EOFError):
        while part := read(1 << 22):
            parts.append(part)
            if (size := size + len(part)) > MAX_CHUNK_BYTES:
                raise Damaged("a chunk is past the size limit")
    return b"".join(parts)


def read_exactly(stream: BinaryIO, size: int) -> bytes:
    if not 0 <= size <= MAX_CHUNK_BYTES or len(data := stream.read(size)) < size:
        raise Damaged("a record is cut off")
    return data


def read_fields(stream: BinaryIO, layout: str) -> tuple[Any, ...]:
    return struct.unpack(layout, read_exactly(stream, struct.calcsize(layout)))


class ChunkedStorage(Storage):
    """A run of records, in which chunks hold messages and each chunk is followed by an index for each channel in it."""

    MAGIC: bytes

    def __init__(self, path: Path) -> None:
        self.declared: dict[int, Topic] = {}
        super().__init__(path)

    @abstractmethod
    def _read_record(self, stream: BinaryIO) -> Record:
        """Read up to the record's payload, noting a channel in `declared`."""

    @abstractmethod
    def _read_summary(self, file: BinaryIO) -> set[int]:
        """Return the channels that have messages, from the summary at the file's end, or raise Damaged."""

    def _survey(self) -> dict[int, Topic]:
        try:
            with self.path.open("rb") as file:
                used = self._read_summary(file)
        except Damaged:
            used = set()
            try:
                for message in self._walk(None):
                    if message is not None:
                        used.add(message[0].channel)
            except Damaged:
                self.damaged = True
        return {channel: topic for channel, topic in self.declared.items() if channel in used}

    def messages(self, channels: set[int]) -> Messages:
        for message in self._walk(channels):
            yield message and (message[0].channel, message[0].log_time_ns, message[1])

    def _records(self, stream: BinaryIO, start: int) -> Iterator[tuple[Record, int]]:
        """Yield each record and its payload's offset, up to the stream's end. Payloads are passed over unread."""
        end = stream.seek(0, io.SEEK_END)
        while start < end:
            stream.seek(start)
            record = self._read_record(stream)
            if record.size < 0:
                raise Damaged("a record is shorter than its header")
            offset = stream.tell()
            start = offset + record.size
            yield record, offset

    def _walk(self, channels: set[int] | None) -> Iterator[tuple[Record, bytes | memoryview] | None]:
        """Yield the messages of `channels` (None: of all), and None for each that a bad chunk took with it."""
        with self.path.open("rb") as file:
            chunk: tuple[Record, int] | None = None
            counts: dict[int, int] = {}
            finished = lossy = False
            for record, offset in self._records_until_damage(file):
                if record.kind == "index":
                    counts[record.channel] = record.listed
                    continue
                if chunk is not None:
                    expected = sum(count for channel, count in counts.items() if not channels or channel in channels)
                    # The indexes before a break may be incomplete, so they cannot rule the chunk out.
                    if expected or not counts or offset < 0:
                        try:
                            for message in self._chunk_messages(file, *chunk, channels):
                                expected -= 1
                                yield message
                        except Damaged:
                            lossy |= not counts
                        yield from (None for _ in range(expected))
                chunk, counts = (record, offset) if record.kind == "chunk" else None, {}
                if record.kind == "message" and (channels is None or record.channel in channels):
                    file.seek(offset)
                    yield record, read_exactly(file, record.size)
                if finished := record.kind == "end":
                    break
        if lossy or not finished:
            raise Damaged("the file has a gap or no proper end")

    def _records_until_damage(self, file: BinaryIO) -> Iterator[tuple[Record, int]]:
        with suppress(Damaged):
            yield from self._records(file, len(self.MAGIC))
        yield Record("other", 0), -1  # lets the last chunk be read

    def _chunk_messages(
        self, file: BinaryIO, chunk: Record, start: int, channels: set[int] | None
    ) -> Iterator[tuple[Record, memoryview]]:
        if chunk.size > MAX_CHUNK_BYTES:
            raise Damaged("a chunk is past the size limit")
        file.seek(start)
        packed = file.read(chunk.size)
        content = decompress(packed, chunk.compression)
        if chunk.checksum and len(packed) == chunk.size and zlib.crc32(content) != chunk.checksum:
            raise Damaged("a chunk fails its checksum")
        for record, offset in self._records(io.BytesIO(content), 0):
            if offset + record.size > len(content):
                raise Damaged("a record is cut off")
            if record.kind == "message" and (channels is None or record.channel in channels):
                yield record, memoryview(content)[offset : offset + record.size]
