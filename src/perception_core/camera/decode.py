"""The one image decoder: live messages, recorded messages and image files all become RGB here."""

import io
import re
import struct
import warnings
from typing import Any

import cv2
import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL import Image, ImageOps
from PIL.JpegImagePlugin import JpegImageFile

from perception_core.errors import FrameError

MAX_PIXELS = 64_000_000

# Pillow would print warnings about odd metadata, and about sizes that check_size refuses anyway.
warnings.filterwarnings("ignore", module=r"PIL\.")

_FILE_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM")
_EXIF_ORIENTATION = 0x0112
_MAX_JPEG_PADDING = 32

# Layout -> (samples per pixel, conversion to RGB). ROS names a Bayer pattern by its first row, OpenCV by its second.
_LAYOUTS = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    "bayer_rggb": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2RGB),
}
# Encoding -> (bytes per sample, samples per pixel, conversion to RGB).
_ENCODINGS = {f"{name}{8 * size}": (size, *layout) for name, layout in _LAYOUTS.items() for size in (1, 2)}
_ENCODINGS |= {
    **dict.fromkeys(("yuv422", "uyvy"), (1, 2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), (1, 2, cv2.COLOR_YUV2RGB_YUY2)),
    # These name no channel order. They come from OpenCV matrices, which are BGR.
    "8UC1": _ENCODINGS["mono8"],
    "8UC3": _ENCODINGS["bgr8"],
    "8UC4": _ENCODINGS["bgra8"],
    "16UC3": _ENCODINGS["bgr16"],
    "16UC4": _ENCODINGS["bgra16"],
}
_DEPTH_ENCODINGS = {"16UC1": ("u2", 0.001), "mono16": ("u2", 0.001), "32FC1": ("f4", 1.0)}
_DEPTH_CODECS = ("", "compressedDepth", "compressedDepth png")
# Before compressedDepth's PNG: a format number, then a and b, by which float depth is stored as a / depth + b.
DEPTH_PREFIX = struct.Struct("<iff")


def decode_color(message: Any) -> NDArray[np.uint8]:
    """Decode a sensor_msgs Image or CompressedImage to contiguous (height, width, 3) RGB, or raise FrameError.

    Unpadded `rgb8` comes back as a view of the message's data: copy it before drawing on it.
    """
    if is_depth(message):
        raise FrameError(f"'{_label(message)}' is depth, not colour; use the camera's colour topic")
    return _decode_compressed(message) if hasattr(message, "format") else _decode_raw(message)


def decode_depth(message: Any) -> NDArray[np.float32]:
    """Decode an Image or a PNG CompressedImage to metres, with NaN where depth is missing, or raise FrameError."""
    kind, unit = _DEPTH_ENCODINGS[depth_encoding(message)]
    if hasattr(message, "format"):
        samples = _decode_compressed_depth(message, kind)
    else:
        check_size(message.width, message.height)
        samples = _samples(message, kind, 1)[..., 0]
    metres = samples * np.float32(unit)
    return np.where((metres > 0) & (metres < np.inf), metres, np.float32(np.nan))


def depth_encoding(message: Any) -> str:
    """Raises FrameError unless the message's label is one that `decode_depth` reads."""
    encoding, _, codec = (label := _label(message)).partition(";")
    if encoding not in _DEPTH_ENCODINGS or codec.strip() not in _DEPTH_CODECS:
        accepted = ", ".join(_DEPTH_ENCODINGS)
        raise FrameError(f"{label[:40]!r} is not raw depth; publish one of {accepted}, or compressedDepth as PNG")
    return encoding


def is_depth(message: Any) -> bool:
    return re.search(r"^(16[US]|32F|64F)C1\b|compressedDepth", _label(message)) is not None


def is_monochrome(message: Any) -> bool:
    return _label(message).startswith(("mono", "8UC1"))


def check_size(width: int, height: int) -> None:
    if width <= 0 or height <= 0:
        raise FrameError(f"the image is empty ({width}x{height} pixels)")
    if width * height > MAX_PIXELS:
        raise FrameError(f"{width}x{height} is past the limit of {MAX_PIXELS // 10**6} megapixels; scale it down")


def decode_image_file(content: bytes | memoryview) -> NDArray[np.uint8]:
    """Decode the content of an image file to contiguous RGB, upright by its EXIF orientation, or raise FrameError."""
    try:
        header = _open(content)
        check_size(*header.size)
        if header.mode == "F":
            raise FrameError("a one-channel float image is depth, not colour; use the colour image")
        if isinstance(header, JpegImageFile):
            return _decode_jpeg(content, header)
        header.verify()  # decoding alone skips PNG's checksums
        if header.format == "PNG" and not header.info:
            return _decode_plain_png(content)
        return _upright_rgb(_open(content))
    except Image.DecompressionBombError as error:
        raise FrameError(f"the image is past the limit of {MAX_PIXELS // 10**6} megapixels; scale it down") from error
    except Image.UnidentifiedImageError as error:
        raise FrameError(
            "not a JPEG, PNG, BMP, TIFF, WebP or PNM image, or its header is cut off or corrupt"
        ) from error
    except (OSError, ValueError, SyntaxError, TypeError, IndexError, EOFError, struct.error) as error:
        raise FrameError(f"the image is cut off or corrupt ({error})") from error


def _label(message: Any) -> str:
    return str(message.format if hasattr(message, "format") else message.encoding)


def _decode_raw(message: Any) -> NDArray[np.uint8]:
    encoding, width = message.encoding, message.width
    check_size(width, message.height)
    if encoding not in _ENCODINGS:
        raise FrameError(f"unknown encoding {encoding[:40]!r}; publish one of {', '.join(_ENCODINGS)}")
    size, channels, conversion = _ENCODINGS[encoding]
    if channels == 2 and width % 2:
        raise FrameError(f"{encoding} needs an even width, not {width}")
    pixels = _samples(message, f"u{size}", channels)
    rgb = pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    return np.ascontiguousarray(_to_8_bits(rgb) if size == 2 else rgb, np.uint8)


def _samples(message: Any, kind: str, channels: int) -> NDArray[Any]:
    """(height, width, channels), without the rows' padding and in this machine's byte order."""
    encoding, width, height, step = message.encoding, message.width, message.height, message.step
    row_bytes, data = width * channels * np.dtype(kind).itemsize, np.frombuffer(message.data, np.uint8)
    if step < row_bytes:
        raise FrameError(f"step {step} is too small: {width} pixels of {encoding} take {row_bytes} bytes")
    if data.size < step * height:
        raise FrameError(f"the data is short: {data.size} bytes, where {height} rows of {step} take {step * height}")
    pixels = data[: step * height].reshape(height, step)[:, :row_bytes]
    if kind != "u1":
        pixels = pixels.view((">" if message.is_bigendian else "<") + kind)
        pixels = np.ascontiguousarray(pixels, kind)  # OpenCV misreads 16-bit rows with an odd step
    return pixels.reshape(height, width, channels)


def _to_8_bits(pixels: NDArray[Any]) -> NDArray[Any]:
    return cv2.convertScaleAbs(pixels, alpha=255 / 65535)


def _decode_compressed(message: Any) -> NDArray[np.uint8]:
    """compressed_image_transport writes 'ORIGINAL; CODEC compressed STORED', as in 'rgb8; jpeg compressed bgr8'."""
    rgb = decode_image_file(memoryview(message.data))
    original, separator, stored = message.format.partition(";")
    if not separator or original not in _ENCODINGS:
        return rgb
    conversion = _ENCODINGS[original][2]
    if original.startswith(("rgb", "bgr")) and "compressed bgr" not in stored:
        # OpenCV's encoder was handed RGB and took it for BGR, so the file has red and blue exchanged.
        return np.asarray(cv2.cvtColor(rgb, cv2.COLOR_BGR2RGB), np.uint8)
    if original.startswith("bayer") and conversion is not None and stored.rstrip().endswith("compressed"):
        return np.asarray(cv2.cvtColor(rgb[..., 0], conversion), np.uint8)
    return rgb


def _decode_compressed_depth(message: Any, kind: str) -> NDArray[Any]:
    content = memoryview(message.data)
    try:
        _, a, b = DEPTH_PREFIX.unpack_from(content)
        header = _open(png := content[DEPTH_PREFIX.size :])
        check_size(*header.size)
        header.verify()
    except (OSError, ValueError, SyntaxError, struct.error, Image.DecompressionBombError) as error:
        raise FrameError("the compressed depth is cut off or corrupt") from error
    stored = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED)
    if stored is None or stored.dtype != np.uint16 or stored.ndim != 2:
        raise FrameError("the compressed depth is not a 16-bit grey PNG; use the raw depth topic")
    if kind == "u2":
        return stored
    with np.errstate(all="ignore"):
        return np.where(stored > 0, a / (stored.astype(np.float32) - b), np.float32(0))


def _decode_jpeg(content: bytes | memoryview, image: Image.Image) -> NDArray[np.uint8]:
    """OpenCV and Pillow return a corrupt JPEG as a half-grey picture; simplejpeg raises libjpeg's warnings."""
    try:
        rgb = np.asarray(simplejpeg.decode_jpeg(content))
    except ValueError as error:
        if not _is_harmless(str(error), content):
            raise
        return _upright_rgb(image)
    return rgb if image.getexif().get(_EXIF_ORIENTATION, 1) == 1 else _upright_rgb(image)


def _is_harmless(complaint: str, content: bytes | memoryview) -> bool:
    """Whether libjpeg's complaint is one that sound cameras cause, with every pixel intact."""
    if match := re.search(r"(\d+) extraneous bytes before marker 0xd[0-79]", complaint):
        # Webcams pad with a few bytes or with zeros. More left over means that the decoder lost its place.
        return int(match[1]) <= _MAX_JPEG_PADDING or bytes(_MAX_JPEG_PADDING) + b"\xff\xd9" in bytes(content)
    return re.search("extraneous bytes|Invalid SOS parameters|JFIF revision|subsampling", complaint) is not None


def _decode_plain_png(content: bytes | memoryview) -> NDArray[np.uint8]:
    """OpenCV is faster than Pillow, but prints libpng's complaints; a verified PNG without metadata causes none."""
    bgr = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    if bgr is None:
        raise ValueError("bad PNG data")
    return np.asarray(cv2.cvtColor(bgr if bgr.itemsize == 1 else _to_8_bits(bgr), cv2.COLOR_BGR2RGB), np.uint8)


def _open(content: bytes | memoryview) -> Image.Image:
    return Image.open(io.BytesIO(content), formats=_FILE_FORMATS)


def _upright_rgb(image: Image.Image) -> NDArray[np.uint8]:
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I"):  # 16-bit grey, which convert() would clip instead of scaling
        image = Image.fromarray(_to_8_bits(np.asarray(image).astype(np.uint16)))
    return np.array(image if image.mode == "RGB" else image.convert("RGB"))
