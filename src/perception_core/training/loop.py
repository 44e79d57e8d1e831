"""The training loop: seeded, resumable, on a GPU when there is one, and on several under `torchrun`."""

import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, distributed, nn
from tqdm import tqdm

from perception_core.errors import InputError, PerceptionError
from perception_core.files import atomic_path

BatchLoss = Callable[[nn.Module], Tensor]
"""Draws a batch with torch's global generator, which the loop seeds at each step, and returns its loss."""

_WARM_UP = 0.03
_MOST_WARM_UP_STEPS = 150  # Counted in steps: by the clock, a GPU's slow first steps would use the warm-up up.
_STEPS_BETWEEN_CHECKS = 20


@dataclass(frozen=True)
class Schedule:
    """AdamW with a short warm-up and cosine decay. With `minutes`, the decay ends by then even if steps remain."""

    steps: int
    learning_rate: float = 1e-3
    weight_decay: float = 0.05
    seed: int = 0
    minutes: float = math.inf
    checkpoint_seconds: float = 60.0


def training_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")))
    return torch.device("cpu")


def is_lead_process() -> bool:
    """Under `torchrun`, only this process writes files."""
    return os.environ.get("RANK", "0") == "0"


def fit(network: nn.Module, batch_loss: BatchLoss, schedule: Schedule, checkpoint: Path) -> int:
    """Train `network` in place, going on from `checkpoint` if it exists, and return the number of steps taken.

    `batch_loss` runs under bfloat16 autocast on a GPU; compute anything that needs sub-pixel precision in float32.
    """
    device = training_device()
    network.to(device).train()
    torch.backends.cudnn.benchmark = True
    optimiser = _optimiser(network, schedule, device)
    step, seconds = _resume(network, optimiser, checkpoint) if checkpoint.exists() else (0, 0.0)
    replica, rank = _replicate(network, device)
    started, saved = time.monotonic() - seconds, time.monotonic()
    with tqdm(total=schedule.steps, initial=step, unit="step", disable=not is_lead_process(), mininterval=2) as bar:
        while (progress := max(step / schedule.steps, seconds / (60 * schedule.minutes))) < 1:
            warm_up = min(1.0, (step + 1) / min(_WARM_UP * schedule.steps, _MOST_WARM_UP_STEPS))
            for group in optimiser.param_groups:
                group["lr"] = schedule.learning_rate * warm_up * (1 + math.cos(math.pi * progress)) / 2
            torch.manual_seed(hash((schedule.seed, rank, step)))
            with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
                loss = batch_loss(replica)
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 2.0)
            optimiser.step()
            step += 1
            bar.update()
            # Reading the loss waits for the GPU, so it is done seldom.
            if step % _STEPS_BETWEEN_CHECKS == 0 or step == schedule.steps:
                if not math.isfinite(value := loss.item()):
                    raise PerceptionError(f"the loss is {value} at step {step}; lower the learning rate")
                bar.set_postfix(loss=value, refresh=False)
                seconds = _agreed(time.monotonic() - started, device)
                if time.monotonic() - saved > schedule.checkpoint_seconds:
                    _save(network, optimiser, step, seconds, checkpoint)
                    saved = time.monotonic()
    _save(network, optimiser, step, seconds, checkpoint)
    network.eval()
    return step


def _optimiser(network: nn.Module, schedule: Schedule, device: torch.device) -> torch.optim.Optimizer:
    trained = [weight for weight in network.parameters() if weight.requires_grad]
    groups = [
        {"params": [weight for weight in trained if weight.ndim > 1], "weight_decay": schedule.weight_decay},
        {"params": [weight for weight in trained if weight.ndim <= 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, fused=device.type == "cuda")


def _replicate(network: nn.Module, device: torch.device) -> tuple[nn.Module, int]:
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        return network, 0
    if not distributed.is_initialized():
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    return nn.parallel.DistributedDataParallel(network, find_unused_parameters=True), distributed.get_rank()


def _agreed(seconds: float, device: torch.device) -> float:
    """Every process must stop at the same step, so all use the lead's clock."""
    if not distributed.is_initialized():
        return seconds
    shared = torch.tensor(seconds, device=device)
    distributed.broadcast(shared, 0)
    return shared.item()


def _save(network: nn.Module, optimiser: torch.optim.Optimizer, step: int, seconds: float, path: Path) -> None:
    if not is_lead_process():
        return
    tensors = {f"network/{name}": value for name, value in network.state_dict().items()}
    for index, moments in optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser/{index}/{name}": value for name, value in moments.items()}
    tensors["position"] = torch.tensor([step, seconds], dtype=torch.float64)
    with atomic_path(path) as draft:
        save_file({name: value.contiguous() for name, value in tensors.items()}, draft)


def _resume(network: nn.Module, optimiser: torch.optim.Optimizer, path: Path) -> tuple[int, float]:
    tensors = load_file(path)
    step, seconds = tensors.pop("position").tolist()
    weights: dict[str, Tensor] = {}
    state = optimiser.state_dict()
    for key, value in tensors.items():
        owner, _, name = key.partition("/")
        if owner == "network":
            weights[name] = value
        else:
            index, _, moment = name.partition("/")
            state["state"].setdefault(int(index), {})[moment] = value
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        raise InputError(f"{path} is the checkpoint of another network; delete it or train elsewhere") from error
    optimiser.load_state_dict(state)
    # Fused AdamW needs each moment laid out in memory as its weight is, and a checkpoint does not keep layouts.
    for weight, moments in optimiser.state.items():
        for name in ("exp_avg", "exp_avg_sq"):
            moments[name] = torch.empty_like(weight).copy_(moments[name])
    return int(step), seconds
