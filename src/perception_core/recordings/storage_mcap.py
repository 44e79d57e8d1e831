"""MCAP files (https://mcap.dev/spec)."""

import io
import struct
from pathlib import Path
from typing import BinaryIO

from perception_core.recordings.storage import ChunkedStorage, Damaged, Record, Topic, read_exactly, read_fields

_FOOTER, _SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _MESSAGE_INDEX, _STATISTICS, _DATA_END = 2, 3, 4, 5, 6, 7, 11, 15


def _read_sized(stream: BinaryIO) -> bytes:
    return read_exactly(stream, read_fields(stream, "<I")[0])


def _read_text(stream: BinaryIO) -> str:
    return _read_sized(stream).decode(errors="replace")


class McapStorage(ChunkedStorage):
    MAGIC = b"\x89MCAP0\r\n"

    def __init__(self, path: Path) -> None:
        self._types: dict[int, str] = {}
        self._counts: dict[int, int] = {}
        super().__init__(path)

    def _read_record(self, stream: BinaryIO) -> Record:
        opcode, length = read_fields(stream, "<BQ")
        end = stream.tell() + length
        if opcode == 0:
            raise Damaged("zeros where a record should start")
        if opcode == _MESSAGE:
            channel, log_time_ns = read_fields(stream, "<H4xQ8x")
            return Record("message", end - stream.tell(), channel, log_time_ns)
        if opcode == _CHUNK:
            (checksum,), compression = read_fields(stream, "<24xI"), _read_text(stream)
            read_fields(stream, "<Q")
            return Record("chunk", end - stream.tell(), compression=compression, checksum=checksum)
        if opcode == _MESSAGE_INDEX:
            channel, size = read_fields(stream, "<HI")
            return Record("index", end - stream.tell(), channel, listed=min(size, length) // 16)
        if opcode == _SCHEMA:
            (schema,), name = read_fields(stream, "<H"), _read_text(stream)
            self._types[schema] = name
        elif opcode == _CHANNEL:
            (channel, schema), name, serialization = read_fields(stream, "<HH"), _read_text(stream), _read_text(stream)
            self.declared[channel] = Topic(name, self._types.get(schema, ""), serialization)
        elif opcode == _STATISTICS:
            read_fields(stream, "<42x")
            counts = _read_sized(stream)
            self._counts = dict(struct.iter_unpack("<HQ", counts[: len(counts) // 10 * 10]))
        return Record("end" if opcode in (_DATA_END, _FOOTER) else "other", end - stream.tell())

    def _read_summary(self, file: BinaryIO) -> set[int]:
        file.seek(max(0, file.seek(0, io.SEEK_END) - 28))
        start, magic = read_fields(file, "<Q12x8s")
        if magic != self.MAGIC or not start:
            raise Damaged("no summary")
        for record, _ in self._records(file, start):
            if record.kind == "end":
                break
        used = {channel for channel, count in self._counts.items() if count}
        if not used or not all(channel in self.declared and self.declared[channel].type for channel in used):
            raise Damaged("the summary leaves out counts, channels or schemas, as the format allows")
        return used
