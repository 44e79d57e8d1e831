"""Model folders, and the one wrapper that runs them, live and offline.

A model folder holds `model.onnx` and `card.yaml`. The card has `format_version` and `skill`, and describes the
classes, input, training command, data, scores and licence.
"""

import os
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from perception_core.errors import InputError
from perception_core.files import read_yaml
from perception_core.resources import models_dir

FORMAT_VERSION = 1
WEIGHTS_FILE = "model.onnx"
CARD_FILE = "card.yaml"
_GPU_PROVIDERS = ("CUDAExecutionProvider", "MIGraphXExecutionProvider", "ROCMExecutionProvider")
_MOST_USEFUL_THREADS = 4


def read_card(folder: Path, skill: str) -> dict[str, Any]:
    if not ((folder / CARD_FILE).is_file() and (folder / WEIGHTS_FILE).is_file()):
        raise InputError(f"{folder} is not a model folder; give one that holds {WEIGHTS_FILE} and {CARD_FILE}")
    card = read_yaml(folder / CARD_FILE)
    if card.get("format_version") != FORMAT_VERSION:
        raise InputError(
            f"{folder / CARD_FILE} has format_version {card.get('format_version')!r}, "
            f"but this release reads {FORMAT_VERSION}; upgrade perception-stack"
        )
    if card.get("skill") != skill:
        raise InputError(f"{folder} holds a model for {card.get('skill')!r}; give a {skill} model")
    return card


class Model:
    """A skill's network: the shipped one unless `folder` is given. It runs on a GPU when a provider is installed."""

    def __init__(self, skill: str, folder: Path | None = None, threads: int | None = None) -> None:
        self.folder = folder or models_dir() / skill
        self.card = read_card(self.folder, skill)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or min(len(os.sched_getaffinity(0)), _MOST_USEFUL_THREADS)
        # Threads that spin between frames would take a whole core from the other nodes.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.log_severity_level = 3
        providers = [name for name in _GPU_PROVIDERS if name in onnxruntime.get_available_providers()]
        try:
            self._session = onnxruntime.InferenceSession(
                self.folder / WEIGHTS_FILE, options, providers=[*providers, "CPUExecutionProvider"]
            )
        except Exception as error:  # ONNX Runtime's exceptions share no narrower base.
            reason = str(error).splitlines()[0].rpartition(":")[2].strip()
            raise InputError(f"cannot load {self.folder / WEIGHTS_FILE} ({reason}); copy or train it again") from error
        self.provider: str = self._session.get_providers()[0]
        self._input = self._session.get_inputs()[0].name
        self.input_shape: list[int] = self._session.get_inputs()[0].shape
        self.outputs = [output.name for output in self._session.get_outputs()]

    def __call__(self, batch: NDArray[Any]) -> dict[str, NDArray[np.float32]]:
        """Run the network on its one input and return its outputs by name."""
        return dict(zip(self.outputs, self._session.run(None, {self._input: batch}), strict=True))
