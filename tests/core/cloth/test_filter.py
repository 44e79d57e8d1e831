from itertools import permutations

import numpy as np
import pytest

from perception_core.cloth.classifier import ClothReading
from perception_core.cloth.filter import MOST_DELAY, StateFilter
from perception_core.cloth.states import CLASSES, TRANSITIONS


def reading(state, confidence=0.97):
    scores = np.full(len(CLASSES), (1 - confidence) / (len(CLASSES) - 1))
    scores[CLASSES.index(state)] = confidence
    return ClothReading.likeliest(scores)


def filtered(states):
    steady = StateFilter()
    return [steady.update(reading(state)).state for state in states]


def test_every_change_is_followed_within_three_frames_and_those_of_the_graph_sooner():
    for before, after in permutations(CLASSES, 2):
        delay = 2 if (before, after) in TRANSITIONS else 3
        assert filtered([before] * 20 + [after] * 6) == [before] * (20 + delay) + [after] * (6 - delay)


def test_a_flicker_of_two_frames_never_shows():
    for state, other in permutations(CLASSES, 2):
        assert set(filtered(([state] * 5 + [other] * 2) * 3)) == {state}


@pytest.mark.parametrize(("read", "shown"), [("2122222", "2222222"), ("111222122121212", "111112222222222")])
def test_flicker_does_not_undo_a_change(read, shown):
    assert filtered(f"S{digit}" for digit in read) == [f"S{digit}" for digit in shown]


def test_whatever_came_before_four_like_readings_win():
    rng = np.random.default_rng(0)
    steady, runs = StateFilter(), 0
    for _ in range(300):
        state, length = rng.choice(CLASSES[:-1]), rng.integers(1, 7)
        outputs = [steady.update(reading(state, rng.uniform(0.1, 1))).state for _ in range(length)]
        assert set(outputs[MOST_DELAY:]) <= {state}
        runs += length > MOST_DELAY
    assert runs > 100


def test_a_state_that_is_held_against_the_readings_loses_confidence():
    steady = StateFilter()
    outputs = [steady.update(reading(state)) for state in ("S1", "S1", "S1", "S1", "S7", "S7")]
    assert [output.state for output in outputs] == ["S1"] * 6
    assert outputs[3].confidence == pytest.approx(0.97)
    assert outputs[5].confidence < 0.3


@pytest.mark.parametrize(("seconds", "state"), [(10.5, "S1"), (11.5, "S7"), (3.0, "S7")], ids=["next", "gap", "rewind"])
def test_a_gap_or_a_rewind_starts_afresh(seconds, state):
    steady = StateFilter()
    for _ in range(9):
        steady.update(reading("S1"), 10**10)
    assert steady.update(reading("S7"), int(seconds * 1e9)).state == state
