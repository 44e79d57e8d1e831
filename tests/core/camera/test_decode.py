import array
import io
import struct
import zlib
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image

from perception_core.camera.decode import decode_color, decode_depth, decode_image_file
from perception_core.errors import FrameError

RGB = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
ALPHA = np.full((48, 64, 1), 7, np.uint8)
GREY = np.repeat(RGB[..., :1], 3, axis=2)
ORANGE = np.full((16, 16, 3), (230, 120, 20), np.uint8)


def raw(pixels, encoding, padding=0, big_endian=False, **changes):
    height, width = pixels.shape[:2]
    rows = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">" if big_endian else "<"))
    rows = np.pad(rows.reshape(height, -1).view(np.uint8), ((0, 0), (0, padding)), constant_values=255)
    fields = {"height": height, "width": width, "step": rows.shape[1], "data": array.array("B", rows.tobytes())}
    return SimpleNamespace(encoding=encoding, is_bigendian=int(big_endian), **(fields | changes))


def encoded(pixels, suffix):
    """As compressed_image_transport does it: OpenCV takes whatever it is given for BGR."""
    return cv2.imencode(suffix, pixels)[1].tobytes()


def compressed(content, label):
    return SimpleNamespace(format=label, data=array.array("B", content))


def mosaic(pattern):
    pixels = np.empty((16, 16), np.uint8)
    for position, color in enumerate(pattern):
        pixels[position // 2 :: 2, position % 2 :: 2] = ORANGE[0, 0, "rgb".index(color)]
    return pixels


LAYOUTS = {
    "rgb": (RGB, RGB),
    "bgr": (RGB[..., ::-1], RGB),
    "rgba": (np.dstack([RGB, ALPHA]), RGB),
    "bgra": (np.dstack([RGB[..., ::-1], ALPHA]), RGB),
    "mono": (RGB[..., 0], GREY),
    **{f"bayer_{pattern}": (mosaic(pattern), ORANGE) for pattern in ("rggb", "bggr", "gbrg", "grbg")},
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("padding", "big_endian"), [(0, False), (1, False), (4, True), (3, True)])
def test_layouts_decode_exactly_at_8_and_16_bits(layout, padding, big_endian):
    pixels, expected = LAYOUTS[layout]
    # The offset makes the two bytes differ, so the wrong byte order shows.
    wide = np.maximum(pixels.astype(np.int32) * 257 - 100, 0).astype(np.uint16)
    for samples, bits in ((pixels, 8), (wide, 16)):
        rgb = decode_color(raw(samples, f"{layout}{bits}", padding, big_endian))
        assert rgb.flags.c_contiguous
        assert rgb.dtype == np.uint8
        np.testing.assert_array_equal(rgb, expected)


def test_opencv_type_names_are_bgr():
    np.testing.assert_array_equal(decode_color(raw(RGB[..., ::-1], "8UC3")), RGB)


@pytest.mark.parametrize(("encoding", "order"), [("yuv422", 1), ("uyvy", 1), ("yuv422_yuy2", -1), ("yuyv", -1)])
def test_yuv_orders(encoding, order):
    bt601_red = np.tile(np.array([[90, 81], [240, 81]], np.uint8), (4, 3, 1))  # U Y, V Y
    rgb = decode_color(raw(bt601_red[..., ::order], encoding, padding=3))
    np.testing.assert_allclose(rgb, np.broadcast_to((255, 0, 0), (4, 6, 3)), atol=2)


def test_rgb8_is_not_copied():
    message = raw(RGB, "rgb8")
    assert np.shares_memory(decode_color(message), np.frombuffer(message.data, np.uint8))


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (raw(RGB, "rgb8", step=64), "step 64 is too small"),
        (raw(RGB, "rgb8", data=RGB.tobytes()[:-1]), "data is short"),
        (raw(RGB, "rgb8", height=0), "empty"),
        (raw(RGB, "rgb8", width=10**5, height=10**5), "64 megapixels"),
        (raw(RGB, "xyz9"), "unknown encoding 'xyz9'.*rgb8"),
        (raw(RGB[:, :5, :2], "yuv422"), "even width"),
        (raw(RGB[..., 0].astype(np.uint16), "16UC1"), "depth, not colour"),
        (raw(RGB[..., 0].astype(np.float32), "32FC1"), "depth, not colour"),
        (compressed(bytes(12) + encoded(RGB, ".png"), "16UC1; compressedDepth png"), "depth, not colour"),
        (compressed(encoded(RGB[..., 0], ".jpg"), "16UC1; jpeg compressed mono8"), "depth, not colour"),
        (compressed(b"", "jpeg"), "not a JPEG"),
        (compressed(b"\0\0\0\1 video", "h264"), "not a JPEG"),
    ],
)
def test_bad_messages_name_the_cause(message, cause):
    with pytest.raises(FrameError, match=cause):
        decode_color(message)


@pytest.mark.parametrize(
    ("label", "handed_to_opencv"),
    [
        ("{}", ORANGE[..., ::-1]),
        ("rgb8; {} compressed bgr8", ORANGE[..., ::-1]),
        ("bgra8; {} compressed bgr8", ORANGE[..., ::-1]),
        ("8UC3; {} compressed ", ORANGE[..., ::-1]),
        ("rgb8; {} compressed rgb8", ORANGE),
        ("rgb8; {} compressed", ORANGE),
    ],
)
@pytest.mark.parametrize("codec", ["jpeg", "png"])
def test_channel_order_follows_compressed_image_transport(label, handed_to_opencv, codec):
    rgb = decode_color(compressed(encoded(handed_to_opencv, f".{codec}"), label.format(codec)))
    np.testing.assert_allclose(rgb.astype(int), ORANGE, atol=2)


def test_compressed_bayer_is_demosaiced_unless_already_grey():
    content = encoded(mosaic("grbg"), ".png")
    np.testing.assert_array_equal(decode_color(compressed(content, "bayer_grbg8; png compressed ")), ORANGE)
    grey = decode_color(compressed(content, "bayer_grbg8; png compressed mono8"))
    np.testing.assert_array_equal(grey[..., 2], mosaic("grbg"))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp", ".tiff", ".webp", ".ppm"])
def test_files_decode_as_in_opencv_and_as_when_live(suffix):
    content = encoded(RGB, suffix)
    expected = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR)[..., ::-1]
    np.testing.assert_array_equal(decode_image_file(content), expected)
    np.testing.assert_array_equal(decode_color(compressed(content, suffix[1:])), expected)


@pytest.mark.parametrize("layout", ["bgr", "bgra", "mono"])
@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)])
def test_png_depths_and_channels(layout, scale):
    pixels, expected = LAYOUTS[layout]
    np.testing.assert_array_equal(decode_image_file(encoded(pixels.astype(scale.dtype) * scale, ".png")), expected)


@pytest.mark.parametrize("mode", ["1", "P", "LA", "RGBA", "I;16"])
@pytest.mark.parametrize("metadata", [{}, {"icc_profile": b"a broken profile"}])
def test_png_metadata_changes_no_pixel_and_prints_nothing(mode, metadata, capfd):
    wide = mode == "I;16"
    image = Image.fromarray(GREY[..., 0] * np.uint16(257)) if wide else Image.fromarray(RGB).convert(mode)
    image.save(content := io.BytesIO(), "PNG", **metadata)
    np.testing.assert_array_equal(decode_image_file(content.getvalue()), GREY if wide else image.convert("RGB"))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("mode", ["L", "CMYK"])
def test_grey_and_cmyk_jpeg(mode):
    image, content = Image.fromarray(ORANGE).convert(mode), io.BytesIO()
    image.save(content, "JPEG", progressive=True)
    np.testing.assert_allclose(decode_image_file(content.getvalue()).astype(int), image.convert("RGB"), atol=3)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_photos_come_out_upright(orientation):
    exif, content = Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    Image.fromarray(RGB).save(content, "JPEG", exif=exif)
    expected = cv2.imdecode(np.frombuffer(content.getvalue(), np.uint8), cv2.IMREAD_COLOR)[..., ::-1]
    assert expected.shape[0] == (64 if orientation > 4 else 48)
    np.testing.assert_array_equal(decode_image_file(content.getvalue()), expected)


@pytest.mark.filterwarnings("ignore")
def test_a_photo_with_corrupt_metadata_still_decodes():
    content = encoded(RGB, ".jpg")
    with_exif = content[:2] + b"\xff\xe1\x00\x10Exif\0\0nonsense" + content[2:]
    np.testing.assert_array_equal(decode_image_file(with_exif), decode_image_file(content))


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_damaged_files_are_refused_in_silence(suffix, capfd):
    content = encoded(RGB, suffix)
    half = len(content) // 2
    cuts = [content[:end] for end in (3, 30, half, len(content) - 40)]
    for damaged in [*cuts, content[:half] + content[-12:], content[:half] + bytes(400) + content[half + 400 :]]:
        with pytest.raises(FrameError, match="corrupt"):
            decode_image_file(damaged)
    assert capfd.readouterr().err == ""


def test_webcam_padding_is_not_damage():
    content = encoded(RGB, ".jpg")
    for padded in (content + bytes(100), *(content[:-2] + pad + content[-2:] for pad in (bytes(100), b"x" * 15))):
        np.testing.assert_array_equal(decode_image_file(padded), decode_image_file(content))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("side", [9000, 12000, 60000])
def test_huge_images_are_refused_from_the_header(side):
    png, jpeg = bytearray(encoded(RGB, ".png")), bytearray(encoded(RGB, ".jpg"))
    struct.pack_into(">II", png, 16, side, side)
    struct.pack_into(">I", png, 29, zlib.crc32(png[12:29]))
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, side, side)
    for content in (png, jpeg):
        with pytest.raises(FrameError, match="64 megapixels"):
            decode_image_file(bytes(content))


@pytest.mark.parametrize("encoding", [*(f"{name}{bits}" for name in LAYOUTS for bits in (8, 16)), "yuv422"])
def test_agrees_with_cv_bridge(encoding):
    bridge = pytest.importorskip("cv_bridge", reason="cv_bridge comes with a ROS install", exc_type=ImportError)
    if np.lib.NumpyVersion(np.__version__) >= "2.0.0":
        pytest.skip("cv_bridge is built for NumPy 1")
    dtype, channels = bridge.CvBridge().encoding_to_dtype_with_channels(encoding)
    pixels = np.random.default_rng(1).integers(0, np.iinfo(dtype).max + 1, (12, 16, channels), dtype)
    message = raw(pixels, encoding)
    np.testing.assert_array_equal(decode_color(message), bridge.CvBridge().imgmsg_to_cv2(message, "rgb8"))


@pytest.mark.parametrize(
    ("encoding", "values", "options"),
    [
        ("16UC1", np.array([[800, 0, 0, 0]], np.uint16), {"padding": 3}),
        ("mono16", np.array([[800, 0, 0, 0]], np.uint16), {"big_endian": True}),
        ("32FC1", np.array([[0.8, np.nan, np.inf, 0], [0.8, -np.inf, -1, 0]], np.float32), {}),
    ],
)
def test_depth_is_metres_with_nan_for_what_is_missing(encoding, values, options):
    np.testing.assert_allclose(decode_depth(raw(values, encoding, **options)), [[0.8, *[np.nan] * 3]] * len(values))


def test_a_colour_picture_or_a_short_buffer_is_no_depth():
    with pytest.raises(FrameError, match="not raw depth"):
        decode_depth(raw(RGB, "rgb8"))
    with pytest.raises(FrameError, match="too small"):
        decode_depth(raw(np.zeros((2, 4), np.uint16), "16UC1", step=4))
