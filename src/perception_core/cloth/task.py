"""Check that a cloth goes through the states of a task, in order."""

import math
from collections.abc import Sequence
from itertools import pairwise

from perception_core.cloth.states import DESCRIPTIONS, SCENARIOS, UNKNOWN, parse_state
from perception_core.errors import InputError
from perception_core.outcome import Code, SkillError

MAX_STATES = 100
_STEP_SECONDS, _LAST_STEP_SECONDS = 0.15, 0.5  # how long a state must last to count as reached
_HIDDEN_SECONDS = 3.0


def task_states(scenario: str, states: Sequence[str]) -> tuple[str, ...]:
    """The states of a task that is given either way."""
    if bool(scenario) == bool(states):
        raise InputError(f"give either a scenario ({', '.join(SCENARIOS)}) or a list of states")
    if scenario:
        named = {name.lower(): path for name, path in SCENARIOS.items()}
        if scenario.lower() not in named:
            raise InputError(f"there is no scenario {scenario[:40]!r}; choose one of {', '.join(SCENARIOS)}")
        return named[scenario.lower()]
    if len(states) > MAX_STATES:
        raise InputError(f"a task has at most {MAX_STATES} states, not {len(states)}")
    path = tuple(map(parse_state, states))
    if UNKNOWN in path:
        raise InputError(f"{UNKNOWN} cannot be a step of a task; use S1 to S10")
    if repeated := [state for state, following in pairwise(path) if state == following]:
        raise InputError(f"{repeated[0]} follows itself, which no camera can tell; list it once")
    return path


class TaskFollower:
    """Waits for the first state. From then on, another than the present or the next may last `patience` seconds."""

    def __init__(self, states: Sequence[str], patience: float = 1.0) -> None:
        if not 0 <= patience < math.inf:
            raise InputError(f"patience must be 0 seconds or more, not {patience:g}")
        self.states, self._patience = states, patience
        self.reached = 0
        """How many of the states have been seen, in order."""
        self.seen = ""
        self._seen_since = self._last_time = self._astray = 0.0

    @property
    def done(self) -> bool:
        return self.reached == len(self.states)

    @property
    def expected(self) -> str:
        return "" if self.done else self.states[self.reached]

    def update(self, state: str, seconds: float) -> None:
        """Take the filtered state at that time. Raises SkillError once the cloth has left the path."""
        if self.seen not in (UNKNOWN, *self.states[max(0, self.reached - 1) : self.reached + 1]):
            self._astray += max(0, seconds - self._last_time)
        if state != self.seen or seconds < self._last_time:
            self._seen_since = seconds
        self.seen, self._last_time = state, seconds
        lasted = seconds - self._seen_since
        if state == self.expected:
            if lasted >= (_LAST_STEP_SECONDS if self.reached == len(self.states) - 1 else _STEP_SECONDS):
                self.reached, self._astray = self.reached + 1, 0.0
        elif self.done or not self.reached or state == self.states[self.reached - 1]:
            self._astray = 0.0
        elif state == UNKNOWN:
            if lasted > max(_HIDDEN_SECONDS, self._patience):
                raise SkillError(Code.NO_CLOTH, f"no cloth in view for {lasted:.1f} s {self.place}")
        elif self._astray >= self._patience:
            raise SkillError(Code.DEVIATED, f"saw {state} ({DESCRIPTIONS[state]}) {self.place}")

    @property
    def place(self) -> str:
        return f"while waiting for {self.expected}, step {self.reached + 1} of {len(self.states)}"
