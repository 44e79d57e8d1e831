"""Reading real photographs of QR codes, against the two libraries used plainly."""

import time
from collections.abc import Callable
from typing import Any

import cv2
import zxingcpp

from perception.benchmarks.options import Options
from perception_core.articulation.markers.reading import find_markers
from perception_core.errors import InputError
from perception_core.recordings.reader import read_frames


def measure(options: Options) -> dict[str, float]:
    if options.data is None:
        return {}
    folder = options.data / "articulation" / "qr"
    pictures = [path for path in sorted(folder.rglob("*.png")) if path.with_suffix(".txt").is_file()]
    if not pictures:
        raise InputError(f"{folder} holds no NAME.png with its text in NAME.txt; check --data")
    opencv = cv2.QRCodeDetector()
    plainly: Any = {"formats": zxingcpp.BarcodeFormat.QRCode, "text_mode": zxingcpp.TextMode.Plain}
    readers: dict[str, Callable[[Any], list[str]]] = {
        "real_qr": lambda rgb: [marker.text for marker in find_markers(rgb)],
        "zxing_qr": lambda rgb: [code.text for code in zxingcpp.read_barcodes(rgb, **plainly)],
        "opencv_qr": lambda rgb: _opencv_texts(opencv, rgb),
    }
    metrics = {"real_qr_images": float(len(pictures))}
    metrics |= {f"{name}_{figure}": 0.0 for name in readers for figure in ("read", "wrong", "ms")}
    for path in pictures:
        # As bytes, because the line endings are part of the text.
        rgb, expected = (
            next(iter(read_frames(path))).rgb,
            path.with_suffix(".txt").read_bytes().decode(errors="replace"),
        )
        for name, read in readers.items():
            started = time.perf_counter()
            texts = read(rgb)
            metrics[f"{name}_ms"] += 1000 * (time.perf_counter() - started) / len(pictures)
            metrics[f"{name}_read"] += expected in texts
            metrics[f"{name}_wrong"] += sum(text != expected for text in texts)
    return metrics


def _opencv_texts(detector: cv2.QRCodeDetector, rgb: Any) -> list[str]:
    try:
        text = detector.detectAndDecode(rgb)[0]
    except (cv2.error, UnicodeDecodeError):
        return []
    return [text] if text else []
