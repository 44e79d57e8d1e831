"""From a 720p frame to a state, against the paper's network, and through the live node."""

import logging
from collections.abc import Callable
from contextlib import closing
from functools import partial
from importlib.util import find_spec

import cv2
import numpy as np

from perception.benchmarks.live import measure_node
from perception.benchmarks.options import median_milliseconds
from perception_core.cloth.classifier import ClothClassifier
from perception_sim.cloth.camera import ClothCamera

THREADS = 2
_PEER_SIDE = 224


def measure(classifier: ClothClassifier) -> dict[str, float]:
    if has_peer := all(map(find_spec, ("timm", "onnxscript"))):
        import timm  # noqa: F401  Now, because Triton, which it imports, crashes on loading after Mesa.
    else:
        logging.warning("the speed-ups over EfficientNet-B0 need the train extra: pip install '.[train]'")
    # It shows a cloth, since a frame without one is spared the second look.
    with closing(ClothCamera(0, (1280, 720), "fold_two_hands")) as camera:
        frame, _ = camera.frame(2.0)
    ours = partial(classifier.classify, frame)
    times = _against_paper(ours, frame) if has_peer else median_milliseconds({"frame_ms": ours})
    return times | measure_node("cloth_monitor", "ClothState", "cloth/state", frame, classifier.model.folder)


def _against_paper(ours: Callable[[], object], frame: np.ndarray) -> dict[str, float]:
    """The peer's weights are random, which does not change its speed."""
    import timm
    import torch

    from perception_core.training.export import as_onnx

    def peer_input() -> np.ndarray:
        return cv2.resize(frame, (_PEER_SIDE, _PEER_SIDE)).transpose(2, 0, 1)[None].astype(np.float32, order="C") / 255

    torch.set_num_threads(THREADS)
    peer = timm.create_model("efficientnet_b0", num_classes=10).eval()
    exported = as_onnx(peer, torch.from_numpy(peer_input()), THREADS)
    with torch.inference_mode():
        times = median_milliseconds(
            {
                "frame_ms": ours,
                "paper_ms": lambda: peer(torch.from_numpy(peer_input())),
                "paper_onnx_ms": lambda: exported(peer_input()),
            },
            rounds=15,
        )
    return times | {
        "speedup_vs_paper": times["paper_ms"] / times["frame_ms"],
        "speedup_vs_onnx": times["paper_onnx_ms"] / times["frame_ms"],
    }
