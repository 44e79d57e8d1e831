"""Score a model on labelled sequences."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from perception_core.cloth.calibration import calibration_error
from perception_core.cloth.classifier import ClothClassifier
from perception_core.cloth.filter import StateFilter
from perception_core.cloth.sequences import ClothSequence, LabelledFrame
from perception_core.cloth.states import CLASSES
from perception_core.errors import InputError

_SETTLED_FRAMES = 3  # A new state counts as shown once it stays this long, or to the end of its span.


class Outcome(NamedTuple):
    frame: int
    truth: str | None
    state: str
    confidence: float
    unfiltered: str


@dataclass
class Timeline:
    source: str
    consecutive: bool
    outcomes: list[Outcome] = field(default_factory=list)


def read_outcomes(classifier: ClothClassifier, frames: Iterable[LabelledFrame], filtered: bool) -> Iterator[Outcome]:
    steady = StateFilter()
    for frame in frames:
        alone = classifier.classify(frame.rgb, frame.roi)
        reading = steady.update(alone, frame.stamp_ns) if filtered else alone
        yield Outcome(frame.number, frame.state, reading.state, reading.confidence, alone.state)


def read_timelines(
    classifier: ClothClassifier, sequences: Sequence[ClothSequence], filtered: bool = True
) -> list[Timeline]:
    timelines = []
    with tqdm(total=sum(sequence.length for sequence in sequences), unit="frame", mininterval=2, delay=2) as bar:
        for sequence in sequences:
            timelines.append(Timeline(str(sequence.path), sequence.consecutive))
            for outcome in read_outcomes(classifier, sequence.frames(), filtered and sequence.consecutive):
                timelines[-1].outcomes.append(outcome)
                bar.update()
    return timelines


def score(timelines: Sequence[Timeline]) -> dict[str, Any]:
    """Everything that `cloth eval` reports, ready for JSON. `unknown` is wrong unless the label is `unknown`."""
    outcomes = [outcome for timeline in timelines for outcome in timeline.outcomes if outcome.truth]
    if not outcomes:
        raise InputError("no labelled frame could be read; check the spans against the recordings")
    confusion = np.zeros((len(CLASSES),) * 2, np.int64)
    for outcome in outcomes:
        confusion[CLASSES.index(str(outcome.truth)), CLASSES.index(outcome.state)] += 1
    states = {
        state: {"frames": int(row.sum()), "accuracy": float(row[index] / row.sum())}
        for index, (state, row) in enumerate(zip(CLASSES, confusion, strict=True))
        if row.any()
    }
    right = [outcome.truth == outcome.state for outcome in outcomes]
    videos = [timeline for timeline in timelines if timeline.consecutive]
    transitions = [transition for timeline in videos for transition in _transitions(timeline)]
    delays = [transition["delay_frames"] for transition in transitions if transition["delay_frames"] is not None]
    return {
        "frames": len(outcomes),
        "accuracy": float(np.mean(right)),
        "mean_over_states": float(np.mean([row["accuracy"] for row in states.values()])),
        "unfiltered_accuracy": float(np.mean([outcome.truth == outcome.unfiltered for outcome in outcomes])),
        "calibration_error": calibration_error([outcome.confidence for outcome in outcomes], right),
        "median_delay_frames": float(np.median(delays)) if delays else None,
        "longest_delay_frames": max(delays, default=None),
        "missed_transitions": len(transitions) - len(delays),
        "states": states,
        "classes": list(CLASSES),
        "confusion": confusion.tolist(),
        "transitions": transitions,
        "timelines": [
            {"source": timeline.source}
            | {name: _runs(timeline.outcomes, name) for name in ("truth", "state", "unfiltered")}
            for timeline in videos
        ],
    }


def _runs(outcomes: Sequence[Outcome], column: str) -> list[dict[str, Any]]:
    """The spans over which that field of the outcomes stays the same."""
    groups = ((state, list(group)) for state, group in groupby(outcomes, lambda outcome: getattr(outcome, column)))
    return [
        {"first_frame": run[0].frame, "last_frame": run[-1].frame, "state": state} for state, run in groups if state
    ]


def _transitions(timeline: Timeline) -> Iterator[dict[str, Any]]:
    """Each labelled change, with how much later the output made it. A change hidden in a gap has no known frame."""
    outcomes, start, before = timeline.outcomes, 0, 0
    for truth, group in groupby(outcomes, lambda outcome: outcome.truth):
        end = start + len(list(group))
        if start and truth and (earlier := outcomes[start - 1].truth):
            settled = (
                index
                for index in range(start, end)
                if all(outcome.state == truth for outcome in outcomes[index : min(end, index + _SETTLED_FRAMES)])
            )
            if (shown := next(settled, None)) is not None:
                while shown > before and outcomes[shown - 1].state == truth:  # an early change has a negative delay
                    shown -= 1
            frame = outcomes[start].frame
            delay = None if shown is None else outcomes[shown].frame - frame
            yield {"source": timeline.source, "frame": frame, "from": earlier, "to": truth, "delay_frames": delay}
        before, start = start, end
