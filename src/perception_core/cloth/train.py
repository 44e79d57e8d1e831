"""Train a cloth network, calibrate it and write its model folder. Needs the `train` extra."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from perception_core.cloth.batches import Batches, paper_crop, two_looks
from perception_core.cloth.calibration import combine, fit_look_weights
from perception_core.cloth.classifier import SKILL, ClothClassifier, ClothReading
from perception_core.cloth.losses import distillation_loss, state_loss, supervised_loss
from perception_core.cloth.networks import OUTPUTS, ClothNetwork, Trainee, input_size, teacher_network
from perception_core.cloth.recipes import METHODS, PAPER_EPOCHS, STEPS, Recipe
from perception_core.cloth.samples import Sample, load_samples
from perception_core.cloth.sequences import ClothSequence
from perception_core.cloth.splits import with_validation, without_cloths
from perception_core.cloth.states import CLASSES
from perception_core.errors import InputError
from perception_core.files import read_yaml, write_yaml
from perception_core.inference import CARD_FILE, read_card
from perception_core.training.export import export_model, load_weights
from perception_core.training.loop import Schedule, fit, is_lead_process

CHECKPOINTS = "checkpoints"
_TEACHER_LEARNING_RATE = 8e-5


def train(sequences: Sequence[ClothSequence], out: Path, recipe: Recipe, command: str) -> dict[str, float]:
    """Write a model folder to `out` and return its scores. The same call goes on from the checkpoints in `out`."""
    method, paper = METHODS[recipe.method], recipe.method == "paper"
    if (out / CARD_FILE).is_file() and "scene" in read_yaml(out / CARD_FILE):
        raise InputError(f"{out} holds an adaptation, which would be lost; give another --out")
    kept, tested = without_cloths(sequences, recipe.hold_out)
    backbone = _backbone(recipe)
    torch.manual_seed(recipe.seed)
    network = ClothNetwork(backbone, recipe.start is None, input_size(backbone, method.size))
    if recipe.start:
        load_weights(network, recipe.start, SKILL)
    trained, held_out = with_validation(kept)
    samples = load_samples(trained, None if paper else ClothClassifier())
    validation, test = load_samples(held_out, None), load_samples(tested, None)
    steps = _fit(network, samples, recipe, out / CHECKPOINTS)
    if not is_lead_process():
        return {}
    card = {
        "skill": SKILL,
        "classes": list(CLASSES),
        "input": f"uint8 RGB, (1, {network.size[1]}, {network.size[0]}, 3), unstretched",
        "centre_crop": paper,  # Its training crops fill the input, so black bars would cost it accuracy.
        "backbone": f"timm/{backbone}",
        "look_weights": list(method.look_weights),
        "training": {"command": command, **steps},
        "data": {"frames": len(samples), "held_out_frames": len(validation), "test_frames": len(test)},
        "licence": "Apache-2.0, subject to the terms of the training data",
    }
    example = Batches(samples, network.size, paper_crop).random(1).frames
    # The paper's method leaves the parts head untrained.
    network.outputs = OUTPUTS[:-1] if paper else OUTPUTS
    export_model(network, example, network.outputs, out, card)
    return _calibrate(out, validation, test)


def _backbone(recipe: Recipe) -> str:
    wanted = recipe.backbone and recipe.backbone.removeprefix("timm/")
    if recipe.start is None:
        return wanted or METHODS[recipe.method].backbone
    stored = str(read_card(recipe.start, SKILL).get("backbone")).removeprefix("timm/")
    if wanted not in (None, stored):
        raise InputError(f"{recipe.start} is built on {stored}, not {wanted}; leave out the backbone or the start")
    return stored


def _schedule(recipe: Recipe, frames: int, batch: int) -> Schedule:
    method = METHODS[recipe.method]
    rate = recipe.learning_rate or (method.learning_rate if recipe.start else method.imagenet_learning_rate)
    ours = Schedule(recipe.steps or STEPS, rate, seed=recipe.seed, minutes=recipe.minutes, bfloat16_on_cpu=True)
    if recipe.method != "paper":
        return replace(ours, optimiser="muon")
    steps = recipe.steps or PAPER_EPOCHS * math.ceil(frames / batch)
    # As in the authors' code, the second cycle is twice as long as the first, and each ends at a tenth of the rate.
    return replace(ours, steps=steps, optimiser="sgd", weight_decay=0.0, restart=1 / 3, floor=0.1)


def _fit(network: ClothNetwork, samples: Sequence[Sample], recipe: Recipe, checkpoints: Path) -> dict[str, int]:
    paper, size = recipe.method == "paper", recipe.batch or METHODS[recipe.method].batch
    batches = Batches(samples, network.size, paper_crop if paper else two_looks)
    # A run that holds a cloth out must not go on from a checkpoint that has seen it.
    suffix = f"_{zlib.crc32(repr(sorted(recipe.hold_out)).encode()):08x}" * bool(recipe.hold_out) + ".safetensors"
    teacher, teacher_steps = None, 0

    def teacher_loss(replica: nn.Module) -> Tensor:
        batch = batches.random(max(1, size // 2))
        return supervised_loss(replica(batch.frames), batch)

    def student_loss(replica: nn.Module) -> Tensor:
        batch = batches.random(size)
        prediction = replica(batch.frames)
        loss = state_loss(prediction, batch) if paper else supervised_loss(prediction, batch)
        if teacher is None:
            return loss
        with torch.no_grad():
            target = teacher(batch.frames)
        return loss + distillation_loss(prediction, target, batch)

    schedule = _schedule(recipe, len(samples), size)
    if recipe.teacher_steps:
        teacher = Trainee(teacher_network(network.size))
        lessons = Schedule(
            recipe.teacher_steps,
            _TEACHER_LEARNING_RATE,
            seed=recipe.seed + 1,
            minutes=recipe.teacher_minutes,
            bfloat16_on_cpu=True,
        )
        teacher_steps = fit(teacher, teacher_loss, lessons, checkpoints / f"teacher{suffix}")
    student: Any = Trainee(network, keep_filters=not paper, taught=teacher is not None)
    steps = fit(student.to(memory_format=torch.channels_last), student_loss, schedule, checkpoints / f"student{suffix}")
    student.to(memory_format=torch.contiguous_format)
    return {"steps": steps, "batch": size, "teacher_steps": teacher_steps}


def _calibrate(folder: Path, validation: Sequence[Sample], test: Sequence[Sample]) -> dict[str, float]:
    """Fit the looks' weights on `validation`, score the model as it will run, and put both on its card."""
    classifier = ClothClassifier(folder)
    weights, scores = classifier.weights, {}
    for name, samples in (("held_out_accuracy", validation), ("test_accuracy", test)):
        if not samples:
            continue
        looks = np.array([[each.log_probabilities for each in classifier.looks(one.image())] for one in samples])
        labels = np.array([sample.label for sample in samples])
        if samples is validation:
            weights = fit_look_weights(looks, labels, weights)
        found = [CLASSES.index(ClothReading.likeliest(row).state) for row in combine(looks, weights)]
        scores[name] = round(float(np.mean(labels == found)), 4)
    write_yaml(folder / CARD_FILE, classifier.model.card | {"look_weights": weights, "scores": scores})
    return scores
