"""What every benchmark is given, and how they time rivals."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

ROBOTS = ("fr3", "panda", "gen3")


@dataclass(frozen=True)
class Options:
    seed: int = 0
    trials: int | None = None
    """None leaves the number to the benchmark."""
    data: Path | None = None
    """The folder of real recordings; without it only simulated figures are measured."""
    model: Path | None = None
    """Measured in place of the shipped model."""
    baseline: Path | None = None
    """Another model, scored on the same frames."""


def median_milliseconds(jobs: Mapping[str, Callable[[], object]], rounds: int = 5, calls: int = 10) -> dict[str, float]:
    """Time each job. They take turns, so that a busy moment on the machine hits them alike."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            time.sleep(0.1)  # The last job's thread pool is still spinning.
            job()
            for _ in range(calls):
                started = time.perf_counter()
                job()
                times[name].append(time.perf_counter() - started)
    return {name: 1000 * statistics.median(seconds) for name, seconds in times.items()}
