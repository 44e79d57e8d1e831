"""From a camera's messages to RgbdFrames. Live nodes and bag readers feed this same object."""

import threading
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from perception_core.camera.decode import decode_color, decode_depth, depth_encoding
from perception_core.camera.lens import Lens
from perception_core.camera.pairing import Pairer
from perception_core.camera.profile import info_topic
from perception_core.camera.rgbd import RgbdFrame, is_aligned
from perception_core.errors import FrameError, InputError
from perception_core.frames import ForgottenError, TransformBuffer
from perception_core.geometry import Floats
from perception_core.stamps import to_seconds

PATIENCE_SECONDS = 1.0
"""How long a pair waits for its camera_info and transforms."""
_MAX_PENDING = 30


class _Picture(NamedTuple):
    topic: str
    message: Any
    arrival: float


class _Calibration(NamedTuple):
    lens: Lens
    shape: tuple[int, ...]


@dataclass(eq=False)
class RgbdPair:
    """Undecoded pictures with all else that their frame needs, so it no longer depends on the assembler."""

    time: float
    """The colour's stamp, in seconds."""
    header: Any
    """The colour's."""
    world_T_camera: Floats | None
    _color: Any = field(repr=False)
    _depth: Any = field(repr=False)
    _calibration: _Calibration
    _raw: tuple[_Calibration, Floats] | None
    """The depth camera and color_T_depth, unless the depth is aligned."""
    _frame: RgbdFrame | None = field(default=None, repr=False)
    _lock: threading.Lock = field(default_factory=threading.Lock, repr=False)

    def frame(self) -> RgbdFrame:
        """Decodes and registers at the first call, on the caller's thread. Raises FrameError."""
        with self._lock:
            if self._frame is None:
                self._frame = self._assembled()
            return self._frame

    def _assembled(self) -> RgbdFrame:
        # Callers draw on frames, and a view of a bag's bytes is read-only.
        rgb, depth = np.require(decode_color(self._color), requirements="W"), decode_depth(self._depth)
        lens, shape = self._calibration
        # A compressed picture's size is known only now.
        for picture, expected in (rgb, shape), (depth, self._raw[0].shape if self._raw else shape):
            if picture.shape[:2] != expected:
                sizes = (f"{size[1]}x{size[0]}" for size in (expected, picture.shape))
                raise FrameError("camera_info is for {}, but the image is {}".format(*sizes))
        if self._raw is not None:
            from perception_core.camera.registration import register  # loads Numba

            depth = register(depth, self._raw[0].lens, self._raw[1], lens, shape)
        return RgbdFrame(self.time, rgb, depth, lens, self.header.frame_id, self.world_T_camera)


class RgbdAssembler:
    """Add messages in any order, then `take` the pairs that they complete. Neither step touches a pixel.

    `world` names the TF frame in which the camera's pose is wanted, and poses in `fixed` win over TF. `on_drop` is told
    the cause of each pair that is given up.
    """

    def __init__(
        self,
        color_topic: str,
        transforms: TransformBuffer,
        world: str = "",
        fixed: Mapping[str, Floats] | None = None,
        on_drop: Callable[[str], None] = lambda cause: None,
    ) -> None:
        self._color_topic, self._depth_topic = color_topic, ""
        self._transforms, self._world, self._fixed, self._on_drop = transforms, world, fixed or {}, on_drop
        self._pairer: Pairer[_Picture] = Pairer()
        self._infos: dict[str, Any] = {}
        self._pending: deque[tuple[_Picture, _Picture]] = deque()
        self.waiting = ""
        """What the oldest pending pair lacks."""
        self.failure = ""
        """Why pairs are being lost. The next good one clears it."""

    def add_image(self, topic: str, message: Any, arrival: float) -> None:
        """Any topic but the colour's is depth. `arrival` is in seconds, on the clock that `take` is given."""
        if not (is_color := topic == self._color_topic):
            self._depth_topic = topic
        self._pairer.add(_Picture(topic, message, arrival), to_seconds(message.header.stamp), arrival, is_color)

    def add_info(self, image_topic: str, info: Any) -> None:
        self._infos[image_topic] = info

    def take(self, now: float) -> list[RgbdPair]:
        """Oldest first. At the end of a recording, `now` is infinite."""
        self._pending.extend(self._pairer.take(now))
        pairs, waiting = [], ""
        while self._pending:
            color, depth = self._pending[0]
            try:
                pairs.append(self._completed(color, depth))
                self.failure = ""
            except InputError as error:
                in_time = abs(now - color.arrival) < PATIENCE_SECONDS and len(self._pending) <= _MAX_PENDING
                if in_time and not isinstance(error, ForgottenError):
                    waiting = str(error)
                    break
                self._fail(str(error))
            self._pending.popleft()
        self.waiting = waiting
        if (cause := self.why_unpaired()) and cause != self.failure:
            self._fail(cause)
        return pairs

    def why_unpaired(self, after: int = 5) -> str:
        """The measured offset, if the last `after` pictures of both streams have found no partner."""
        if (offset := self._pairer.offset(after)) is None:
            return ""
        # Coarse, so that jitter does not reword a diagnostic.
        amount = f"{abs(offset):.{1 if abs(offset) > 0.25 else 2}f} s {'ahead of' if offset > 0 else 'behind'}"
        return (
            f"no pairs: {self._depth_topic} is stamped {amount} {self._color_topic};"
            " turn on the driver's synchronisation, or if the stamps agree, cut the slower stream's delay"
        )

    def _fail(self, cause: str) -> None:
        self.failure = cause
        self._on_drop(cause)

    def _completed(self, color: _Picture, depth: _Picture) -> RgbdPair:
        header, depth_frame = color.message.header, depth.message.header.frame_id
        time, calibration, raw = to_seconds(header.stamp), self._calibration(color), None
        depth_encoding(depth.message)
        if not is_aligned(depth.message, header.frame_id, calibration.shape):
            if not (depth_frame and header.frame_id):
                raise FrameError(f"{depth.topic} is not aligned, and a picture names no frame; set both frame_ids")
            raw = self._calibration(depth), self._transforms.pose(header.frame_id, depth_frame, time)
        pose = self._transforms.locate(self._world, header.frame_id, self._fixed, time) if self._world else None
        return RgbdPair(time, header, pose, color.message, depth.message, calibration, raw)

    def _calibration(self, picture: _Picture) -> _Calibration:
        if (info := self._infos.get(picture.topic)) is None:
            raise InputError(f"no camera_info on {info_topic(picture.topic)}; RGB-D needs the camera's calibration")
        sized = picture.message if hasattr(picture.message, "width") else info
        shape = sized.height, sized.width
        try:
            return _Calibration(Lens.of_info(info, shape), shape)
        except FrameError as error:
            raise FrameError(f"{picture.topic}: {error}") from error
