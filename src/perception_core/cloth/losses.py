"""What the cloth network is trained to do. Needs the `train` extra."""

from torch import Tensor
from torch.nn import functional

from perception_core.cloth.batches import Batch
from perception_core.cloth.networks import Prediction
from perception_core.cloth.parts import Part

_TEMPERATURE = 2.0


def state_loss(prediction: Prediction, batch: Batch, smoothing: float = 0.0) -> Tensor:
    return functional.cross_entropy(prediction.logits, batch.labels, label_smoothing=smoothing)


def supervised_loss(prediction: Prediction, batch: Batch) -> Tensor:
    """State and parts. Cloth and arms cover few pixels, so they count more; padding does not count."""
    weights = batch.parts.new_tensor([(part != Part.PADDING) + 3.0 * (part > Part.TABLE) for part in Part])
    wanted = batch.parts * weights[:, None, None]
    parts = -(wanted * prediction.parts.float().log_softmax(1)).sum() / wanted.sum().clamp(min=1)
    return state_loss(prediction, batch, smoothing=0.02) + 2 * parts


def distillation_loss(student: Prediction, teacher: Prediction, batch: Batch) -> Tensor:
    """Match the teacher's soft states and its features, those on the cloth and the arms most of all."""
    found, wanted = [(prediction.logits / _TEMPERATURE).log_softmax(1) for prediction in (student, teacher)]
    states = functional.kl_div(found, wanted, reduction="batchmean", log_target=True) * _TEMPERATURE**2
    cells = (student.features.shape[2], student.features.shape[3])
    weights = 1 + 4 * functional.adaptive_max_pool2d(batch.parts[:, Part.FREE_ARM :].sum(1), cells)
    features = functional.adaptive_avg_pool2d(teacher.features.float(), cells)
    distance = 1 - functional.cosine_similarity(student.features.float(), features)
    return states + 4 * (distance * weights).sum() / weights.sum()
