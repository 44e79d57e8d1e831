"""ROS 1 bag files, format 2.0."""

from typing import BinaryIO

from rosbags.rosbag1.reader import Header, ReaderError, RecordType

from perception_core.recordings.storage import ChunkedStorage, Damaged, Record, Topic, read_fields


class Ros1Storage(ChunkedStorage):
    MAGIC = b"#ROSBAG V2.0\n"

    def _read_record(self, stream: BinaryIO) -> Record:
        try:
            header = Header.read(stream)
            kind = header.get_uint8("op")
            if kind == RecordType.CONNECTION:
                type_name = Header.read(stream).get_string("type")
                self.declared[header.get_uint32("conn")] = Topic(header.get_string("topic"), type_name, "ros1")
                return Record("other", 0)
            (size,) = read_fields(stream, "<I")
            if kind == RecordType.MSGDATA:
                return Record("message", size, header.get_uint32("conn"), header.get_time("time"))
            if kind == RecordType.CHUNK:
                # A crash leaves the open chunk's size at 0; if uncompressed, its messages follow as plain records.
                return Record("chunk", size, compression=header.get_string("compression"))
            if kind == RecordType.IDXDATA:
                return Record("index", size, header.get_uint32("conn"), listed=size // 12)
        except (ReaderError, UnicodeDecodeError) as error:
            raise Damaged(str(error)) from error
        return Record("end" if kind == RecordType.CHUNK_INFO else "other", size)

    def _read_summary(self, file: BinaryIO) -> set[int]:
        file.seek(len(self.MAGIC))
        try:
            header = Header.read(file, RecordType.BAGHEADER)
            start, chunks = header.get_uint64("index_pos"), header.get_uint32("chunk_count")
        except (ReaderError, ValueError) as error:
            raise Damaged(str(error)) from error
        if not start:
            raise Damaged("no index")
        used: set[int] = set()
        for record, _ in self._records(file, start):
            if record.kind == "end":  # a chunk's summary: pairs of connection and count
                used.update(read_fields(file, "<I4x")[0] for _ in range(record.size // 8))
                chunks -= 1
        if chunks:
            raise Damaged("the index is cut off")
        return used
