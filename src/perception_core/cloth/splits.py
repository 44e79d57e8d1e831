"""Divide sequences between training and testing. Neighbouring frames are nearly one picture, so none is ever cut."""

import math
from collections import Counter
from collections.abc import Collection, Sequence

from perception_core.cloth.sequences import ClothSequence
from perception_core.errors import InputError

Split = tuple[list[ClothSequence], list[ClothSequence]]

_SEQUENCES_PER_HELD_OUT, _FEWEST_TO_HOLD_OUT = 50, 5


def cloths(sequences: Sequence[ClothSequence]) -> list[str]:
    return list(dict.fromkeys(sequence.cloth for sequence in sequences))


def without_cloths(sequences: Sequence[ClothSequence], names: Collection[str]) -> Split:
    """The sequences of other cloths, and those of the named ones."""
    known = cloths(sequences)
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"the data has no cloth {unknown[0]!r}; its cloths are {', '.join(known[:30])}")
    if set(known) <= set(names):
        raise InputError(f"holding out {', '.join(names)} leaves nothing to train on; the data needs another cloth")
    kept = [sequence for sequence in sequences if sequence.cloth not in names]
    return kept, [sequence for sequence in sequences if sequence.cloth in names]


def with_validation(sequences: Sequence[ClothSequence]) -> Split:
    """The sequences to train on, and the few that calibrate the confidence. A state keeps a source in training."""
    count = math.ceil(len(sequences) / _SEQUENCES_PER_HELD_OUT) if len(sequences) >= _FEWEST_TO_HOLD_OUT else 0
    sources = Counter(state for sequence in sequences for state in sequence.states)
    kept: list[ClothSequence] = []
    chosen: list[ClothSequence] = []
    for index, sequence in enumerate(sequences):
        due = len(chosen) < count and index >= len(chosen) * len(sequences) // count
        if due and all(sources[state] > 1 for state in sequence.states):
            sources.subtract(sequence.states)
            chosen.append(sequence)
        else:
            kept.append(sequence)
    return kept, chosen
