import pytest

from perception_core.cloth.states import SCENARIOS
from perception_core.cloth.task import TaskFollower, task_states
from perception_core.errors import InputError
from perception_core.outcome import Code, SkillError


def follow(task, *stages, **options):
    """Each stage is a state and how many seconds it lasts."""
    follower = TaskFollower(task, **options)
    for frame, state in enumerate(state for state, seconds in stages for _ in range(round(30 * seconds))):
        follower.update(state, frame / 30)
    return follower


@pytest.mark.parametrize("task", SCENARIOS.values(), ids=SCENARIOS)
def test_every_scenario_can_be_followed(task):
    assert follow(task, *((state, 1) for state in task)).done


def test_anything_may_come_before_the_first_state():
    follower = follow(("S1", "S4"), ("unknown", 9), ("S4", 9), ("S7", 9), ("S1", 1))
    assert (follower.reached, follower.expected) == (1, "S4")


def test_one_hand_may_let_go_first():
    stages = ("S9", 1), ("S4", 1), ("S2", 0.6), ("S1", 1), ("S2", 0.6), ("S4", 1), ("S2", 0.6), ("S5", 1)
    assert follow(SCENARIOS["P2"], *stages).done
    with pytest.raises(SkillError):
        follow(SCENARIOS["P2"], *stages, patience=0.2)


def test_time_in_the_next_state_is_not_time_astray():
    assert follow(("S4", "S5"), ("S4", 1), ("S5", 0.45), ("S2", 0.8), ("S5", 1)).done


def test_a_glimpse_of_the_last_state_is_no_success():
    assert not follow(("S4", "S5"), ("S4", 1), ("S5", 0.3), ("S4", 1)).done


@pytest.mark.parametrize(
    ("stages", "code", "words"),
    [
        ([("S7", 2)], Code.DEVIATED, r"saw S7 \(crumpled\) while waiting for S4, step 2 of 3"),
        ([("S5", 2)], Code.DEVIATED, "saw S5"),
        ([("S7", 0.03), ("S3", 0.03)] * 20, Code.DEVIATED, "waiting for S4"),
        ([("S4", 1), ("S1", 2)], Code.DEVIATED, "saw S1"),
        ([("unknown", 4)], Code.NO_CLOTH, "no cloth in view"),
    ],
    ids=["other", "skipped", "wandering", "back", "hidden"],
)
def test_leaving_the_path_has_a_code(stages, code, words):
    with pytest.raises(SkillError, match=words) as raised:
        follow(("S1", "S4", "S5"), ("S1", 1), *stages)
    assert raised.value.code == code


def test_someone_may_pass_in_front_of_the_camera():
    assert follow(("S1", "S4"), ("S1", 1), ("unknown", 2), ("S4", 1)).done


def test_a_task_is_named_or_listed_in_any_spelling():
    assert task_states("p1", []) == task_states("", ["lifted", "s4", "folded sideways"]) == ("S9", "S4", "S5")


@pytest.mark.parametrize(
    ("scenario", "states", "words"),
    [
        ("", [], "either a scenario"),
        ("P1", ["S1"], "either a scenario"),
        ("P9", [], "choose one of fold_sideways"),
        ("", ["S11"], "'S11' is not a state"),
        ("", ["S1", "unknown"], "cannot be a step"),
        ("", ["S1", "flat"], "S1 follows itself"),
        ("", ["S1", "S4"] * 51, "at most 100"),
    ],
)
def test_a_bad_task_is_explained(scenario, states, words):
    with pytest.raises(InputError, match=words):
        task_states(scenario, states)
