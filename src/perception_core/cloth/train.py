"""Train the cloth network, optionally under a fine-tuned teacher. Needs the `train` extra."""

import math
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from perception_core.cloth.batches import Batch, Frames
from perception_core.cloth.classifier import INPUT_SIZE, SKILL
from perception_core.cloth.dataset import read_sequences
from perception_core.cloth.networks import BACKBONE, ClothNetwork, Prediction, Student, Teacher
from perception_core.cloth.parts import Part
from perception_core.cloth.states import CLASSES
from perception_core.training.export import export_model, load_weights
from perception_core.training.loop import Schedule, fit, is_lead_process, training_device

CHECKPOINTS = "checkpoints"
_TEACHER_LEARNING_RATE = 8e-5
_TEMPERATURE = 2.0
_SEQUENCES_PER_HELD_OUT, _FEWEST_TO_HOLD_OUT = 50, 5


@dataclass(frozen=True)
class Recipe:
    steps: int
    batch: int
    learning_rate: float
    start: Path | None
    """The model folder to start from; None for ImageNet weights from the model hub."""
    minutes: float = math.inf
    teacher_steps: int = 0
    """0 trains without a teacher."""
    teacher_minutes: float = math.inf
    seed: int = 0


def supervised_loss(prediction: Prediction, batch: Batch) -> Tensor:
    """State and parts. Cloth and arms cover few pixels, so they count more; padding does not count."""
    weights = (batch.parts != Part.PADDING) + 3.0 * (batch.parts > Part.TABLE)
    per_pixel = functional.cross_entropy(prediction.parts.float(), batch.parts, reduction="none")
    parts = (per_pixel * weights).sum() / weights.sum().clamp(min=1)
    return functional.cross_entropy(prediction.logits.float(), batch.labels, label_smoothing=0.03) + 1.5 * parts


def distillation_loss(student: Prediction, teacher: Prediction, batch: Batch) -> Tensor:
    """Match the teacher's soft states and its features, those on the cloth and the arms most of all."""
    found, wanted = [(prediction.logits.float() / _TEMPERATURE).log_softmax(1) for prediction in (student, teacher)]
    states = functional.kl_div(found, wanted, reduction="batchmean", log_target=True) * _TEMPERATURE**2
    weights = 1 + 4 * functional.max_pool2d((batch.parts > Part.TABLE).float(), 4)
    distance = 1 - functional.cosine_similarity(student.features.float(), teacher.features.float())
    return states + 4 * (distance * weights).sum() / weights.sum()


@torch.no_grad()
def _accuracy(network: nn.Module, frames: Frames) -> float:
    batches = map(frames.plain, torch.arange(len(frames.labels)).split(64))
    correct = sum(int((network(batch.images).logits.argmax(1) == batch.labels).sum()) for batch in batches)
    return round(correct / len(frames.labels), 4)


def _fit_teacher(frames: Frames, recipe: Recipe, checkpoint: Path) -> tuple[Teacher, int]:
    def batch_loss(teacher: nn.Module) -> Tensor:
        batch = frames.augmented(max(1, recipe.batch // 2))
        return supervised_loss(teacher(batch.images), batch)

    teacher = Teacher()
    schedule = Schedule(
        recipe.teacher_steps, _TEACHER_LEARNING_RATE, seed=recipe.seed + 1, minutes=recipe.teacher_minutes
    )
    return teacher, fit(teacher, batch_loss, schedule, checkpoint)


def train(data: Path, out: Path, recipe: Recipe, command: str) -> dict[str, float]:
    """Write a model folder to `out` and return its scores. The same call goes on from the checkpoints in `out`."""
    sequences = read_sequences(data)
    torch.manual_seed(recipe.seed)
    network = ClothNetwork(pretrained=recipe.start is None)
    if recipe.start:
        load_weights(network, recipe.start, SKILL)
    # Whole sequences are held out, because neighbouring frames are nearly the same picture.
    held_out = math.ceil(len(sequences) / _SEQUENCES_PER_HELD_OUT) if len(sequences) >= _FEWEST_TO_HOLD_OUT else 0
    device = training_device()
    frames = Frames([example for sequence in sequences[held_out:] for example in sequence], device)
    validation = Frames([example for sequence in sequences[:held_out] for example in sequence], device)
    teacher, teacher_steps = None, 0
    if recipe.teacher_steps:
        teacher, teacher_steps = _fit_teacher(frames, recipe, out / CHECKPOINTS / "teacher.safetensors")

    def batch_loss(student: nn.Module) -> Tensor:
        batch = frames.augmented(recipe.batch)
        prediction = student(batch.images.contiguous(memory_format=torch.channels_last))
        loss = supervised_loss(prediction, batch)
        if teacher is None:
            return loss
        with torch.no_grad():
            target = teacher(batch.images)
        return loss + distillation_loss(prediction, target, batch)

    student = Student(network).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    schedule = Schedule(recipe.steps, recipe.learning_rate, seed=recipe.seed, minutes=recipe.minutes)
    steps = fit(student, batch_loss, schedule, out / CHECKPOINTS / "student.safetensors")
    scored = {"held_out_accuracy": student, "teacher_held_out_accuracy": teacher}
    scores = {name: _accuracy(model, validation) for name, model in scored.items() if model and held_out}
    card = {
        "skill": SKILL,
        "classes": list(CLASSES),
        "input": f"uint8 RGB, (1, {INPUT_SIZE[1]}, {INPUT_SIZE[0]}, 3), letterboxed on black",
        "backbone": f"timm/{BACKBONE}",
        "training": {"command": command, "steps": steps, "teacher_steps": teacher_steps},
        "data": {"frames": len(frames.labels), "held_out_frames": len(validation.labels)},
        "scores": scores,
        "licence": "Apache-2.0, subject to the terms of the training data",
    }
    if is_lead_process():
        export_model(network.to(memory_format=torch.contiguous_format), frames.frames[:1], ["probabilities"], out, card)  # type: ignore[call-overload]
    return scores
