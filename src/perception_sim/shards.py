"""Write a data set as numbered folders, in parallel. A run that was stopped goes on where it left off."""

import multiprocessing
import os
import shutil
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from tqdm import tqdm

ShardWriter = Callable[[int, Path], None]
"""Fills an empty folder with the shard of that number. It must be picklable: a function, or a partial of one."""


def write_shards(write: ShardWriter, numbers: range, out: Path, workers: int = 0, minutes: float = 0) -> list[Path]:
    """Write each shard that `out` lacks and return those that are complete. None starts after `minutes`, if given."""
    folders = {number: out / f"shard_{number:06d}" for number in numbers}
    missing = {number: folder for number, folder in folders.items() if not folder.is_dir()}
    deadline = time.monotonic() + 60 * minutes if minutes else float("inf")
    # Renderers keep threads and GL contexts, which do not survive a fork.
    pool = ProcessPoolExecutor(workers or len(os.sched_getaffinity(0)), multiprocessing.get_context("spawn"))
    try:
        finished = pool.map(partial(_write_one, write, deadline), missing.keys(), missing.values())
        for _ in tqdm(finished, total=len(folders), initial=len(folders) - len(missing), unit="shard", mininterval=2):
            pass
    finally:
        pool.shutdown(cancel_futures=True)
    return [folder for folder in folders.values() if folder.is_dir()]


def _write_one(write: ShardWriter, deadline: float, number: int, folder: Path) -> None:
    if time.monotonic() > deadline:
        return
    # Hidden until it is whole, so readers that skip hidden folders never see half a shard.
    draft = folder.with_name(f".{folder.name}")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    write(number, draft)
    draft.rename(folder)
