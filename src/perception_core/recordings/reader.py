"""The one reader for images, folders, videos and bags."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from perception_core.camera.decode import decode_color, decode_image_file
from perception_core.errors import FrameError, InputError
from perception_core.recordings.bags import ImageStream, is_bag_file, is_one_bag, open_image_stream
from perception_core.recordings.frame import Frame, OnProblem, list_entries, log_problem, skipped, unreadable

__all__ = ["Frame", "read_frames", "read_picture", "recordings_below"]

# HEIC cannot be decoded. It is listed so that a phone's photos are reported, not passed over in silence.
IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm", ".pnm", ".heic"}
VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".avi", ".webm", ".mpg", ".mpeg", ".mts", ".ogv", ".wmv", ".gif"}
MAX_IMAGE_FILE_BYTES = 1 << 29

_KINDS = "an image (.jpg, .png, ...), a video (.mp4, .mkv, ...), a bag (.mcap, .db3, .bag) or a folder of them"

Frames = Generator[Frame, None, None]
Source = Callable[[OnProblem], Frames]


def read_frames(path: Path, topic: str | None = None, on_problem: OnProblem = log_problem) -> Iterator[Frame]:
    """Stream the frames of an image, a folder, a video or a bag. `topic` matters for bags alone.

    This call raises InputError unless the input has a good frame. While iterating, damage is told to `on_problem`,
    a line at a time, and skipped.
    """
    path = Path(path)
    problems: list[str] = []
    try:
        inputs = recordings_below(path) if path.is_dir() else [path]
        if not inputs:
            raise InputError(f"{path} holds no image, video or bag")
        source = _open(path, topic) if inputs == [path] else partial(_folder_frames, inputs, topic)
        # The trial frame is dropped, so that thousands of checked inputs hold no pixels and no open files.
        with closing(source(problems.append)) as trial:
            if next(trial, None) is None:
                raise InputError(f"{path} has no readable frame" + (f": {problems[0]}" if problems else ""))
    except OSError as error:
        raise unreadable(path, error) from error
    return source(on_problem)


def read_picture(path: Path) -> NDArray[np.uint8]:
    """One image file as RGB. Raises InputError."""
    try:
        return next(_open(path, None)(log_problem)).rgb
    except OSError as error:
        raise unreadable(path, error) from error


def recordings_below(folder: Path, above: tuple[Path, ...] = ()) -> list[Path]:
    """Files, and folders that are one bag: the folder's own first, then each subfolder's."""
    if folder.resolve() in above:  # A link that leads back up.
        return []
    entries = list_entries(folder)
    files = [file for file in entries if (_is_image_or_video(file) or is_bag_file(file)) and not file.is_dir()]
    inputs = [folder] if files and is_one_bag(folder, files) else files
    for child in filter(Path.is_dir, entries):
        inputs += recordings_below(child, (*above, folder.resolve()))
    return inputs


def _open(path: Path, topic: str | None) -> Source:
    size = path.stat().st_size
    if path.is_dir():
        return partial(_bag_frames, open_image_stream(path, topic))
    if not path.is_file():
        raise InputError(f"{path} is not a regular file; give {_KINDS}")
    if size == 0:
        raise InputError(f"{path} is empty (0 bytes)")
    if is_bag_file(path) or path.name == "metadata.yaml":
        return partial(_bag_frames, open_image_stream(path, topic))
    if path.suffix.lower() in IMAGE_SUFFIXES:
        if size > MAX_IMAGE_FILE_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_IMAGE_FILE_BYTES >> 20} MiB for an image")
        return partial(_image_frames, path)
    if path.suffix.lower() in VIDEO_SUFFIXES:
        from perception_core.recordings.video import video_frames  # loads FFmpeg

        return partial(video_frames, path)
    raise InputError(f"{path} is not a kind of input that can be read; give {_KINDS}")


def _is_image_or_video(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES or path.suffix.lower() in VIDEO_SUFFIXES


def _image_frames(path: Path, on_problem: OnProblem) -> Frames:
    try:
        rgb = decode_image_file(path.read_bytes())
    except FrameError as error:
        raise FrameError(f"{path}: {error}") from error
    yield Frame(str(path), 0, None, rgb)


def _folder_frames(files: list[Path], topic: str | None, on_problem: OnProblem) -> Frames:
    for file in files:
        try:
            yield from _open(file, topic)(on_problem)
        except OSError as error:
            on_problem(f"skipped a file: {unreadable(file, error)}")
        except InputError as error:
            on_problem(f"skipped a file: {error}")


def _bag_frames(stream: ImageStream, on_problem: OnProblem) -> Frames:
    for index, log_time_ns, message in stream.numbered(on_problem):
        try:
            # Callers draw on frames, and a view of the bag's bytes is read-only.
            rgb = np.require(decode_color(message), requirements="W")
        except FrameError as error:
            on_problem(skipped(stream.path, index, error))
            continue
        header = message.header
        stamp_ns = header.stamp.sec * 10**9 + header.stamp.nanosec
        yield Frame(str(stream.path), index, stamp_ns or log_time_ns, rgb, header.frame_id)
