"""From a trained network to a model folder, and back for a warm start.

The ONNX file keeps every weight under its PyTorch name, unfused, so the one file serves both running and training on.
ONNX Runtime fuses the layers as it loads them.
"""

import copy
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnxscript import optimizer
from torch import Tensor, nn

from perception_core.errors import InputError, PerceptionError
from perception_core.files import atomic_path, write_yaml
from perception_core.inference import CARD_FILE, FORMAT_VERSION, WEIGHTS_FILE, Model, read_card

_HALF_SUFFIX = ".float16"
_TOLERANCE = 2e-3


def export_model(
    network: nn.Module,
    example: Tensor,
    outputs: Sequence[str],
    folder: Path,
    card: dict[str, Any],
    free_axes: Sequence[int] = (),
) -> None:
    """Write `network` to `folder` once ONNX Runtime has reproduced its outputs on `example`.

    `card` needs `skill`. `free_axes` are the input's axes whose size may differ from the example's.
    """
    network = copy.deepcopy(network).cpu().float().eval()
    example = example.cpu()
    with torch.no_grad():
        for weight in network.parameters():
            if weight.ndim > 1:
                weight.copy_(weight.half())
        expected = network(example)
    program = torch.onnx.export(
        network,
        (example,),
        input_names=["image"],
        output_names=list(outputs),
        dynamic_shapes=(dict.fromkeys(free_axes, torch.export.Dim.DYNAMIC),) if free_axes else None,
        opset_version=18,
        dynamo=True,
        optimize=False,
        verbose=False,
    )
    assert program is not None
    # The exporter computes zero biases at run time, which would keep ONNX Runtime from fusing batch norms.
    optimizer.fold_constants(program.model, onnx_shape_inference=True)
    optimizer.remove_unused_nodes(program.model)
    proto = program.model_proto
    _shrink(proto, {name for name, weight in network.named_parameters(remove_duplicate=False) if weight.ndim > 1})
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch)
        onnx.save(proto, draft / WEIGHTS_FILE)
        write_yaml(draft / CARD_FILE, {"format_version": FORMAT_VERSION, **card})
        found = Model(card["skill"], draft)(example.numpy())
        for name, value in zip(outputs, [expected] if isinstance(expected, Tensor) else expected, strict=True):
            error = np.abs(found[name] - value.numpy()).max()
            if not error <= _TOLERANCE * max(1.0, value.abs().max().item()):
                raise PerceptionError(f"the exported output {name!r} differs from the trained network's by {error:g}")
        for name in (WEIGHTS_FILE, CARD_FILE):
            with atomic_path(folder / name) as target:
                shutil.copyfile(draft / name, target)


def as_onnx(network: nn.Module, example: Tensor, threads: int) -> Model:
    """A network with one output, as ONNX Runtime runs it."""
    with tempfile.TemporaryDirectory() as folder:
        export_model(network, example, ["output"], Path(folder), {"skill": "peer"})
        return Model("peer", Path(folder), threads)


def load_weights(network: nn.Module, folder: Path, skill: str) -> None:
    """Copy a model folder's weights into `network`. Layers that were not exported, such as training heads, stay."""
    read_card(folder, skill)
    stored = {
        tensor.name.removesuffix(_HALF_SUFFIX): torch.from_numpy(onnx.numpy_helper.to_array(tensor).copy())
        for tensor in onnx.load(folder / WEIGHTS_FILE).graph.initializer
    }
    own = network.state_dict()
    shared = {name: value for name, value in stored.items() if name in own}
    if not shared or any(value.shape != own[name].shape for name, value in shared.items()):
        raise InputError(f"{folder} holds another kind of network, so training cannot start from it")
    network.load_state_dict(shared, strict=False)


def _shrink(proto: onnx.ModelProto, halved: set[str]) -> None:
    """Store the large weights as float16, and drop the exporter's stack traces, which name the machine's paths."""
    graph = proto.graph
    for tensor in graph.initializer:
        if (name := tensor.name) in halved:
            values = onnx.numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(onnx.numpy_helper.from_array(values, name + _HALF_SUFFIX))
            graph.node.insert(0, onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))
    del graph.value_info[:]
    nodes = [*graph.node, *(node for function in proto.functions for node in function.node)]
    parts: list[Any] = [proto, graph, *nodes, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        del part.metadata_props[:]
