"""The model as it is, on real recordings. `unknown` counts as wrong."""

from pathlib import Path

from perception_core.cloth.classifier import ClothClassifier
from perception_core.cloth.dataset import read_sequences
from perception_core.cloth.evaluation import read_timelines, score


def unadapted(classifier: ClothClassifier, data: Path) -> dict[str, float]:
    paper, folds = (
        score(read_timelines(classifier, read_sequences(data / "cloth" / name)))
        for name in ("paper_frames", "robot_folds")
    )
    return {
        "real_accuracy": paper["accuracy"],
        "real_robot_accuracy": folds["accuracy"],
        "real_robot_mean_over_states": folds["mean_over_states"],
    }
