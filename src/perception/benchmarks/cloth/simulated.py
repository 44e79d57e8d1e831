"""Accuracy on simulated cloths and scenes that training never saw, all with procedural textures."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

from tqdm import tqdm

from perception_core.cloth.classifier import ClothClassifier
from perception_core.cloth.evaluation import Timeline, read_outcomes, score
from perception_core.cloth.sequences import LabelledFrame
from perception_core.cloth.states import LONG_SCENARIOS, SCENARIOS, UNKNOWN
from perception_sim.appearance import Appearance
from perception_sim.cloth.arms import KINDS
from perception_sim.cloth.camera import ClothCamera
from perception_sim.cloth.dataset import Stream, random_pictures
from perception_sim.cloth.motion import FRAME_RATE

PICTURES_PER_TRIAL = 500


def stills(seed: int, trials: int) -> list[LabelledFrame]:
    """Each has a print, a scene and a view of its own."""
    drawn = (
        random_pictures(Stream.BENCHMARK, seed, trial, Appearance(), PICTURES_PER_TRIAL) for trial in range(trials)
    )
    pictures = (picture for trial in tqdm(drawn, "stills", trials) for picture in trial)
    return [LabelledFrame(number, picture.rgb, picture.state) for number, picture in enumerate(pictures)]


def record(camera: ClothCamera, every: int = 1) -> list[LabelledFrame]:
    """The camera's present performance, from start to end."""
    numbers = range(0, round(camera.duration * FRAME_RATE), every)
    return [LabelledFrame(number, *camera.frame((number + 0.5) / FRAME_RATE)) for number in numbers]


def score_alone(classifier: ClothClassifier, frames: Sequence[LabelledFrame]) -> dict[str, Any]:
    return score([Timeline("", False, list(read_outcomes(classifier, frames, filtered=False)))])


def measure(
    models: Mapping[str, ClothClassifier], pictures: Sequence[LabelledFrame], seed: int, trials: int
) -> dict[str, float]:
    """Every model's figures under its prefix. A trial films each scenario once, in a scene of its own."""
    videos: dict[str, list[Timeline]] = {prefix: [] for prefix in models}
    for number, scenario in enumerate(tqdm([*SCENARIOS] * trials, "videos")):
        scene = seed * trials * len(SCENARIOS) + number
        with closing(ClothCamera(scene, scenario=scenario, arms=KINDS[number % len(KINDS)])) as camera:
            frames = record(camera)
        for prefix, classifier in models.items():
            videos[prefix].append(Timeline(scenario, True, list(read_outcomes(classifier, frames, filtered=True))))
    figures = {prefix: _on_stills(model, pictures) | _on_videos(videos[prefix]) for prefix, model in models.items()}
    return {prefix + name: value for prefix, found in figures.items() for name, value in found.items()}


def _on_stills(classifier: ClothClassifier, pictures: Sequence[LabelledFrame]) -> dict[str, float]:
    cloth = score_alone(classifier, [frame for frame in pictures if frame.state != UNKNOWN])
    return {
        "accuracy": cloth["accuracy"],
        "calibration_error": cloth["calibration_error"],
        "false_unknown_rate": sum(row[-1] for row in cloth["confusion"]) / cloth["frames"],
        "no_cloth_accuracy": score_alone(classifier, [each for each in pictures if each.state == UNKNOWN])["accuracy"],
    }


def _on_videos(videos: Sequence[Timeline]) -> dict[str, float]:
    long = score([video for video in videos if video.source in LONG_SCENARIOS])
    short = score([video for video in videos if video.source not in LONG_SCENARIOS])
    every = score(videos)
    spans = {name: sum(len(video[name]) for video in every["timelines"]) for name in ("truth", "state", "unfiltered")}
    delay = every["median_delay_frames"]
    return {
        "manipulation_accuracy": short["accuracy"],
        "manipulation_unfiltered_accuracy": short["unfiltered_accuracy"],
        "long_accuracy": long["accuracy"],
        "long_unfiltered_accuracy": long["unfiltered_accuracy"],
        "video_calibration_error": every["calibration_error"],
        "extra_changes": (spans["state"] - spans["truth"]) / len(videos),
        "unfiltered_extra_changes": (spans["unfiltered"] - spans["truth"]) / len(videos),
    } | ({} if delay is None else {"median_delay_frames": delay})
