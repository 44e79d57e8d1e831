"""The lock-step runner, for scripts, tests and benchmarks: the world waits while the skill thinks."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from perception_core.arm.skill import Feedback, Percept
from perception_core.arm.supervisor import Outcome, Supervisor

TICK = 0.02
"""Seconds between a skill's steps, under either runner."""

Seen_co = TypeVar("Seen_co", covariant=True)


class World(Protocol[Seen_co]):
    @property
    def time(self) -> float: ...

    def percept(self) -> Seen_co | None: ...

    def advance(self, seconds: float) -> None: ...


def run_lockstep(
    supervisor: Supervisor[Percept, Feedback], world: World[Percept], cancelled: Callable[[], bool] = lambda: False
) -> Outcome:
    while (outcome := supervisor.tick(world.time, world.percept(), cancelled())) is None:
        world.advance(TICK)
    return outcome
