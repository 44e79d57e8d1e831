"""The training loop: seeded, resumable, on a GPU when there is one, and on several under `torchrun`."""

import ctypes
import logging
import math
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, distributed, nn
from tqdm import tqdm

from perception_core.errors import InputError, PerceptionError
from perception_core.files import atomic_path
from perception_core.training.muon import Muon

BatchLoss = Callable[[nn.Module], Tensor]
"""Draws a batch with torch's global generator, which the loop seeds at each step, and returns its loss."""

_WARM_UP = 0.03
_MOST_WARM_UP_STEPS = 150  # Counted in steps: by the clock, a GPU's slow first steps would use the warm-up up.
_STEPS_BETWEEN_CHECKS = 20
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from glibc's malloc.h


@dataclass(frozen=True)
class Schedule:
    """A short warm-up and cosine decay. With `minutes`, the decay ends by then even if steps remain."""

    steps: int
    learning_rate: float = 1e-3
    weight_decay: float = 0.05
    seed: int = 0
    minutes: float = math.inf
    checkpoint_seconds: float = 60.0
    optimiser: Literal["adamw", "muon", "sgd"] = "adamw"
    """Muon takes AdamW's learning rates. SGD is plain: no momentum, and no clipping."""
    momentum: float = 0.9
    """AdamW's. Two networks that train against each other need less."""
    paces: Mapping[str, float] = field(default_factory=dict)
    """Factors on the learning rate, for some of the network's direct children by name."""
    restart: float = 0.0
    """The share of the run after which the rate starts again from the top; 0 for no restart."""
    floor: float = 0.0
    """The share of the learning rate that each decay ends at."""
    bfloat16_on_cpu: bool = False
    """Use bfloat16 on a CPU that has instructions for it, as on a GPU."""

    def rate(self, step: int, progress: float) -> float:
        warm_up = min(1.0, (step + 1) / min(_WARM_UP * self.steps, _MOST_WARM_UP_STEPS))
        phase = progress / self.restart if progress < self.restart else (progress - self.restart) / (1 - self.restart)
        return self.learning_rate * warm_up * (self.floor + (1 - self.floor) * (1 + math.cos(math.pi * phase)) / 2)


def training_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")))
    return torch.device("cpu")


def is_lead_process() -> bool:
    """Under `torchrun`, only this process writes files."""
    return os.environ.get("RANK", "0") == "0"


def wait_for_all_processes() -> None:
    if _joined_by_others(training_device()):
        distributed.barrier()


def wide_filters(network: nn.Module) -> list[nn.Module]:
    """Depthwise convolutions over 3x3, whose gradients are slow on a CPU."""
    convolutions = (layer for layer in network.modules() if isinstance(layer, nn.Conv2d))
    return [layer for layer in convolutions if layer.groups == layer.in_channels and layer.kernel_size[0] > 3]


def fit(network: nn.Module, batch_loss: BatchLoss, schedule: Schedule, checkpoint: Path) -> int:
    """Train `network` in place, going on from `checkpoint` if it exists, and return the number of steps taken.

    `batch_loss` may run under bfloat16 autocast; compute anything that needs sub-pixel precision in float32.
    """
    device = training_device()
    network.to(device).train()
    torch.backends.cudnn.benchmark = True
    _keep_freed_memory()
    optimiser = _optimiser(network, schedule)
    step, seconds = _resume(network, optimiser, checkpoint) if checkpoint.exists() else (0, 0.0)
    if step >= schedule.steps or seconds >= 60 * schedule.minutes:
        logging.warning("%s is of a finished run, so nothing is learnt; delete it to start afresh", checkpoint)
    replica, rank = _replicate(network, device)
    started, saved = time.monotonic() - seconds, time.monotonic()
    bar = tqdm(total=schedule.steps, initial=step, unit="step", disable=not is_lead_process(), mininterval=2)
    with bar, _without_denormals():
        while (progress := max(step / schedule.steps, seconds / (60 * schedule.minutes))) < 1:
            for group in optimiser.param_groups:
                group["lr"] = group["pace"] * schedule.rate(step, progress)
            torch.manual_seed(hash((schedule.seed, rank, step)))
            with _precision(network, schedule, device):
                loss = batch_loss(replica)
            optimiser.zero_grad()
            loss.backward()
            if schedule.optimiser != "sgd":
                nn.utils.clip_grad_norm_(network.parameters(), 2.0, foreach=True)
            optimiser.step()
            step += 1
            bar.update()
            # Reading the loss waits for the GPU, so it is done seldom.
            if step % _STEPS_BETWEEN_CHECKS == 0 or step == schedule.steps:
                if not math.isfinite(value := loss.item()):
                    raise PerceptionError(f"the loss is {value} at step {step}; lower the learning rate")
                bar.set_postfix(loss=value, refresh=False)
                seconds = _agreed(time.monotonic() - started, device)
                bar.total = max(step, round(min(schedule.steps, step * 60 * schedule.minutes / seconds)))
                if time.monotonic() - saved > schedule.checkpoint_seconds:
                    _save(network, optimiser, step, seconds, checkpoint)
                    saved = time.monotonic()
    _save(network, optimiser, step, seconds, checkpoint)
    network.eval()
    return step


@contextmanager
def _without_denormals() -> Iterator[None]:
    """Faint gradients become denormal numbers, on which a CPU can spend a third of a step."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def _keep_freed_memory() -> None:
    """glibc would hand each step's tensors back to the kernel; faulting them in again can take longer than the step."""
    for option, value in ((_M_TRIM_THRESHOLD, (1 << 31) - 1), (_M_MMAP_MAX, 0)):
        ctypes.CDLL(None).mallopt(option, value)


def _optimiser(network: nn.Module, schedule: Schedule) -> torch.optim.Optimizer:
    sorted_weights: dict[tuple[bool, float], list[Tensor]] = defaultdict(list)
    for name, weight in network.named_parameters():
        if weight.requires_grad:
            sorted_weights[weight.ndim <= 1, schedule.paces.get(name.partition(".")[0], 1.0)].append(weight)
    groups = [
        {"params": weights, "weight_decay": 0.0 if flat else schedule.weight_decay, "pace": pace}
        for (flat, pace), weights in sorted(sorted_weights.items())
    ]
    if schedule.optimiser == "muon":
        return Muon(groups)
    if schedule.optimiser == "sgd":
        return torch.optim.SGD(groups)
    return torch.optim.AdamW(groups, betas=(schedule.momentum, 0.999), fused=True)


@contextmanager
def _precision(network: nn.Module, schedule: Schedule, device: torch.device) -> Iterator[None]:
    on_cpu = device.type == "cpu" and schedule.bfloat16_on_cpu and torch.cpu._is_avx512_bf16_supported()
    with torch.autocast(device.type, torch.bfloat16, enabled=on_cpu or device.type == "cuda"), ExitStack() as hooks:
        # In bfloat16 on a CPU, the gradient of a wide or strided depthwise convolution is ten times slower.
        for layer in network.modules() if on_cpu else ():
            if isinstance(layer, nn.Conv2d) and layer.groups > 1 and (layer.kernel_size[0] > 3 or layer.stride[0] > 1):
                hooks.enter_context(layer.register_forward_pre_hook(_leave_bfloat16))
                hooks.enter_context(layer.register_forward_hook(_return_to_bfloat16))
        yield


def _leave_bfloat16(layer: nn.Module, inputs: tuple[Tensor, ...]) -> Tensor:
    torch.set_autocast_enabled("cpu", False)
    return inputs[0].float()


def _return_to_bfloat16(layer: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
    torch.set_autocast_enabled("cpu", True)
    return output.bfloat16()


def _joined_by_others(device: torch.device) -> bool:
    if int(os.environ.get("WORLD_SIZE", "1")) > 1 and not distributed.is_initialized():
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    return distributed.is_initialized()


def _replicate(network: nn.Module, device: torch.device) -> tuple[nn.Module, int]:
    if not _joined_by_others(device):
        return network, 0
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
        tensors |= {f"optimiser/{index}/{name}": value for name, value in moments.items() if torch.is_tensor(value)}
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
        optimiser.load_state_dict(state)
        # Fused AdamW needs each moment laid out in memory as its weight is, and a checkpoint does not keep layouts.
        for weight, moments in optimiser.state.items():
            for name in moments.keys() - {"step"}:
                moments[name] = torch.empty_like(weight).copy_(moments[name])
    except RuntimeError as error:
        raise InputError(f"{path} is the checkpoint of another network; delete it or train elsewhere") from error
    return int(step), seconds
