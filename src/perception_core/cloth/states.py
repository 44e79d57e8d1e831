"""The ten cloth states, in the order of the network's outputs, and the paths between them."""

from itertools import pairwise

from perception_core.errors import InputError

STATES = tuple(f"S{number}" for number in range(1, 11))
UNKNOWN = "unknown"
CLASSES = (*STATES, UNKNOWN)

DESCRIPTIONS = {
    "S1": "flat",
    "S2": "flat, semi-lifted by one corner",
    "S3": "crumpled, semi-lifted by one corner",
    "S4": "flat, semi-lifted by two corners",
    "S5": "folded sideways",
    "S6": "folded diagonally",
    "S7": "crumpled",
    "S8": "lifted by one corner",
    "S9": "lifted by two corners",
    "S10": "held at a corner and the middle of an edge",
    UNKNOWN: "no cloth in view",
}

MANIPULATIONS = {
    "fold_sideways": ("S1", "S2", "S5"),
    "fold_diagonally": ("S1", "S2", "S6"),
    "drop": ("S1", "S2", "S3", "S7"),
    "lift_one_hand": ("S1", "S2", "S3", "S8"),
    "fold_two_hands": ("S1", "S4", "S5"),
    "lift_two_hands": ("S1", "S4", "S9"),
    "edge_grasp": ("S1", "S10"),
}
LONG_SCENARIOS = {
    "P1": ("S9", "S4", "S5"),
    "P2": ("S9", "S4", "S1", "S4", "S5"),
    "P3": ("S9", "S4", "S1", "S10", "S4", "S5"),
    "P4": ("S9", "S4", "S1", "S2", "S6"),
}
SCENARIOS = MANIPULATIONS | LONG_SCENARIOS

ONE_HAND_FIRST = {"S4": "S2", "S9": "S8", "S10": "S2"}
"""The state that a two-handed one passes through when the hands do not close, or open, together."""

TRANSITIONS = frozenset(
    {step for states in SCENARIOS.values() for step in pairwise(states)}
    | {step for both, one in ONE_HAND_FIRST.items() for step in ((one, both), (both, one))}
    | {("S2", "S1")}
)
"""The state graph: the changes that the scenarios hold."""

# The spelling is the paper's data set's. It has no label for a frame without a cloth.
DATA_SET_LABELS = {
    "S1": "flat",
    "S2": "semi-lifted-onehand",
    "S3": "semi-lifted-crambled",
    "S4": "semi-lifted-twohands",
    "S5": "folded",
    "S6": "diagonally Folded",
    "S7": "crampled",
    "S8": "lifted-onehand",
    "S9": "lifted",
    "S10": "semi-lifted-twohands-middle",
    UNKNOWN: UNKNOWN,
}
_STATE_OF = {name.lower(): state for state in CLASSES for name in (state, DATA_SET_LABELS[state], DESCRIPTIONS[state])}


def find_state(name: str) -> str | None:
    """The class meant by its code, description or data set label, in any letter case."""
    return _STATE_OF.get(" ".join(name.lower().split()))


def parse_state(name: str) -> str:
    if (state := find_state(name)) is None:
        raise InputError(f"{name[:40]!r} is not a state; use S1 to S10 or one of {', '.join(DATA_SET_LABELS.values())}")
    return state
