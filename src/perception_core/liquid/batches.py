"""Training batches of augmented samples. Needs the `train` extra."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from perception_core.liquid.augmentation import augmented
from perception_core.liquid.samples import Labels, Sample, StoredSample
from perception_core.training.loop import training_device


@dataclass(frozen=True)
class Batch:
    images: Tensor
    masks: Tensor
    labels: dict[str, Tensor]
    """By the names of `Labels`, in the pixels of `images`."""

    def stacked(self, *names: str) -> Tensor:
        return torch.stack([self.labels[name] for name in names], 1)


class Batches:
    """Draws as often from each of `sets`, whatever their sizes."""

    def __init__(self, sets: Sequence[Sequence[StoredSample]]) -> None:
        self._sets, self._pool = sets, ThreadPoolExecutor(torch.get_num_threads())

    def random(self, count: int) -> Batch:
        """Drawn with torch's global generator."""
        samples = list(self._pool.map(self._draw, torch.randint(1 << 62, (count,)).tolist()))
        images, masks, table = (
            torch.from_numpy(array).to(training_device())
            for array in (
                np.array([sample.rgb for sample in samples]),
                np.array([(sample.liquid_mask, sample.cup_mask) for sample in samples]),
                np.array([sample.labels for sample in samples], np.float32),
            )
        )
        return Batch(images.permute(0, 3, 1, 2) / 255, masks / 255, dict(zip(Labels._fields, table.T, strict=True)))

    def _draw(self, seed: int) -> Sample:
        rng = np.random.default_rng(seed)
        samples = self._sets[int(rng.integers(len(self._sets)))]
        chosen, other = (samples[index] for index in rng.integers(len(samples), size=2))
        return augmented(chosen.load(), other.picture("rgb"), rng)
