"""What adapting to a scene gains there, and what it costs the states that its recording lacks."""

import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import permutations
from pathlib import Path

import numpy as np
from tqdm import tqdm

from perception.benchmarks.cloth.simulated import record, score_alone
from perception_core.cloth.adapt import adapt
from perception_core.cloth.classifier import ClothClassifier
from perception_core.cloth.dataset import read_sequences
from perception_core.cloth.evaluation import read_timelines, score
from perception_core.cloth.sequences import LabelledFrame
from perception_core.cloth.states import STATES
from perception_sim.cloth.arms import KINDS
from perception_sim.cloth.camera import ClothCamera

_TAUGHT = ("S4", "S5")  # as in the real videos
_OTHER_SCRIPTS = ("drop", "lift_one_hand", "fold_diagonally", "lift_two_hands", "edge_grasp")
_EVERY = 3


@contextmanager
def _adapted(classifier: ClothClassifier, frames: Iterable[LabelledFrame]) -> Iterator[ClothClassifier]:
    with tempfile.TemporaryDirectory() as folder:
        adapt(frames, Path(folder), classifier.model.folder)
        yield ClothClassifier(Path(folder))


def _points_lost(before: ClothClassifier, after: ClothClassifier, frames: Sequence[LabelledFrame]) -> float:
    others = [frame for frame in frames if frame.state in STATES and frame.state not in _TAUGHT]
    return float(
        100 * (score_alone(before, others)["mean_over_states"] - score_alone(after, others)["mean_over_states"])
    )


def on_robot_folds(classifier: ClothClassifier, data: Path, stills: Sequence[LabelledFrame]) -> dict[str, float]:
    """Adapt on one real video and test on the other, both ways."""
    figures = defaultdict(list)
    for taught, tested in permutations(read_sequences(data / "cloth" / "robot_folds"), 2):
        began = time.perf_counter()
        with _adapted(classifier, taught.frames()) as adapted:
            figures["adapt_seconds"].append(time.perf_counter() - began)
            for name, model in (("unadapted_accuracy", classifier), ("adapted_accuracy", adapted)):
                figures[name].append(score(read_timelines(model, [tested]))["mean_over_states"])
            figures["adapted_points_lost"].append(_points_lost(classifier, adapted, stills))
    return {name: float(np.mean(values)) for name, values in figures.items()}


def in_simulated_scenes(classifier: ClothClassifier, seed: int, trials: int) -> dict[str, float]:
    """The sterner test: the states that the recording lacks are then shown in the very scene that was adapted to."""
    figures = defaultdict(list)
    for trial in tqdm(range(trials), "adapting"):
        with closing(ClothCamera(seed * trials + trial, scenario="P1", arms=KINDS[trial % len(KINDS)])) as camera:
            taught, later = [frame for frame in record(camera, _EVERY) if frame.state in _TAUGHT], {}
            for script in ("P1", *_OTHER_SCRIPTS):
                camera.perform(script)
                later[script] = record(camera, _EVERY)
        again = [frame for frame in later["P1"] if frame.state in _TAUGHT]
        with _adapted(classifier, taught) as adapted:
            for name, model in (("scene_unadapted_accuracy", classifier), ("scene_adapted_accuracy", adapted)):
                figures[name].append(score_alone(model, again)["mean_over_states"])
            others = [frame for script in _OTHER_SCRIPTS for frame in later[script]]
            figures["scene_points_lost"].append(_points_lost(classifier, adapted, others))
    return {name: float(np.mean(values)) for name, values in figures.items()}
