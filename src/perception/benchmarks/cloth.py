"""`perception bench cloth`: accuracy in simulation and on real recordings, and speed against the paper's network."""

import logging
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from perception.benchmarks.options import Options, median_milliseconds
from perception_core.camera.region import Box
from perception_core.cloth.classifier import ClothClassifier
from perception_core.cloth.states import UNKNOWN
from perception_core.files import read_csv
from perception_core.inference import Model
from perception_core.recordings.reader import read_frames
from perception_sim.appearance import Appearance
from perception_sim.cloth.camera import ClothCamera
from perception_sim.cloth.dataset import Stream, random_pictures

TRIALS = 2
PICTURES_PER_TRIAL = 300
LONG_SCENARIOS = ("P1", "P2", "P3", "P4")
THREADS = 2
_LONG_FRAME_RATE = 10
_PEER_SIDE = 224

Outcome = tuple[str, str]
"""The true state and the one that was read."""


def accuracy(outcomes: Iterable[Outcome]) -> float:
    return float(np.mean([truth == found for truth, found in outcomes]))


def mean_over_states(outcomes: Iterable[Outcome]) -> float:
    by_state = defaultdict(list)
    for outcome in outcomes:
        by_state[outcome[0]].append(outcome)
    return float(np.mean([accuracy(group) for group in by_state.values()]))


def _long_outcomes(classifier: ClothClassifier, seed: int, scenario: str) -> Iterator[Outcome]:
    with closing(ClothCamera(seed, scenario=scenario)) as camera:
        for seconds in np.arange(0, camera.duration, 1 / _LONG_FRAME_RATE):
            rgb, truth = camera.frame(seconds)
            yield truth, classifier.classify(rgb).state


def simulated_metrics(classifier: ClothClassifier, seed: int, trials: int) -> dict[str, float]:
    """Each trial has cloths and scenes of its own, with procedural textures, and one run of each long scenario."""
    stills: list[Outcome] = []
    long: list[Outcome] = []
    for trial in tqdm(range(trials), "simulating", unit="trial"):
        pictures = random_pictures(Stream.BENCHMARK, seed, trial, Appearance(), PICTURES_PER_TRIAL)
        stills += [(picture.state, classifier.classify(picture.rgb).state) for picture in pictures]
        for number, scenario in enumerate(LONG_SCENARIOS):
            long += _long_outcomes(classifier, (seed * trials + trial) * len(LONG_SCENARIOS) + number, scenario)
    return {
        "accuracy": accuracy(outcome for outcome in stills if outcome[0] != UNKNOWN),
        "no_cloth_accuracy": accuracy(outcome for outcome in stills if outcome[0] == UNKNOWN),
        "long_accuracy": accuracy(long),
    }


def paper_frame_outcomes(classifier: ClothClassifier, folder: Path) -> Iterator[Outcome]:
    for row in read_csv(folder / "labels.csv", ("file", "state")):
        yield row["state"], classifier.classify(next(read_frames(folder / row["file"])).rgb).state


def robot_fold_outcomes(classifier: ClothClassifier, folder: Path) -> Iterator[Outcome]:
    for row in read_csv(folder / "labels.csv", ("file", "first_frame", "last_frame", "state", "roi_x0y0x1y1")):
        roi = Box.parse(row["roi_x0y0x1y1"])
        for frame in read_frames(folder / row["file"]):
            if int(row["first_frame"]) <= frame.index <= int(row["last_frame"]):
                yield row["state"], classifier.classify(frame.rgb, roi).state


def real_metrics(classifier: ClothClassifier, data: Path) -> dict[str, float]:
    """`unknown` counts as wrong."""
    paper = list(paper_frame_outcomes(classifier, data / "cloth" / "paper_frames"))
    folds = list(robot_fold_outcomes(classifier, data / "cloth" / "robot_folds"))
    return {
        "real_accuracy": accuracy(paper),
        "real_robot_accuracy": accuracy(folds),
        "real_robot_mean_over_states": mean_over_states(folds),
    }


def speed_metrics(classifier: ClothClassifier) -> dict[str, float]:
    """From a 720p frame to a state. The peer's weights are random, which does not change its speed."""
    frame = np.random.default_rng(0).integers(0, 256, (720, 1280, 3), np.uint8)
    ours = partial(classifier.classify, frame)
    if not all(map(find_spec, ("timm", "onnxscript"))):
        logging.warning("the speed-ups over EfficientNet-B0 need the train extra: pip install '.[train]'")
        return median_milliseconds({"frame_ms": ours})
    import timm
    import torch

    from perception_core.training.export import export_model

    def peer_input() -> np.ndarray:
        return cv2.resize(frame, (_PEER_SIDE, _PEER_SIDE)).transpose(2, 0, 1)[None].astype(np.float32, order="C") / 255

    torch.set_num_threads(THREADS)
    peer = timm.create_model("efficientnet_b0", num_classes=10).eval()
    with tempfile.TemporaryDirectory() as folder:
        export_model(peer, torch.from_numpy(peer_input()), ["logits"], Path(folder), {"skill": "peer"})
        exported = Model("peer", Path(folder), THREADS)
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


def run(options: Options) -> dict[str, float]:
    classifier = ClothClassifier(threads=THREADS)
    # The real data goes first, so that a wrong folder is refused at once.
    real = real_metrics(classifier, options.data) if options.data else {}
    # Before any rendering: Triton, which timm imports, crashes on loading once Mesa has loaded its own LLVM.
    speed = speed_metrics(classifier)
    return simulated_metrics(classifier, options.seed, options.trials or TRIALS) | real | speed
