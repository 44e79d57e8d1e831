import os
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest

from perception_core.errors import InputError, PerceptionError
from perception_core.inference import Model

torch = pytest.importorskip("torch", reason="needs the train extra")

from perception_core.training.export import export_model, load_weights  # noqa: E402
from perception_core.training.loop import Schedule, fit  # noqa: E402
from perception_core.training.muon import orthogonalised  # noqa: E402


def small_network(seed=0, width=4):
    torch.manual_seed(seed)
    return torch.nn.Sequential(
        torch.nn.Conv2d(3, width, 3, bias=False), torch.nn.BatchNorm2d(width), torch.nn.Conv2d(width, 1, 1)
    )


def mean_loss(network):
    images = torch.rand(8, 3, 6, 6, device=next(network.parameters()).device)
    return (network(images) - images[:, :1, 1:-1, 1:-1]).square().mean()


@pytest.mark.parametrize(("optimiser", "rate"), [("adamw", 0.03), ("muon", 0.05), ("sgd", 0.3)])
def test_an_interrupted_run_ends_with_the_weights_of_a_whole_one(tmp_path, optimiser, rate):
    schedule = Schedule(steps=60, learning_rate=rate, checkpoint_seconds=0, optimiser=optimiser)
    whole = small_network()
    before = mean_loss(small_network()).item()
    fit(whole, mean_loss, schedule, tmp_path / "whole")
    assert mean_loss(whole.cpu()).item() < before / 10
    calls = iter(range(30))
    with pytest.raises(StopIteration):
        fit(small_network(), lambda network: 0 * next(calls) + mean_loss(network), schedule, tmp_path / "cut")
    resumed = small_network(seed=1)
    fit(resumed, mean_loss, schedule, tmp_path / "cut")
    torch.testing.assert_close(resumed.cpu().state_dict(), whole.state_dict())
    with pytest.raises(InputError, match="another network"):
        fit(small_network(width=5), mean_loss, schedule, tmp_path / "cut")


def test_a_warm_restart_returns_to_the_top_from_the_floor():
    schedule = Schedule(steps=900, learning_rate=0.1, restart=1 / 3, floor=0.1)
    rates = [schedule.rate(step, step / 900) for step in (150, 299, 300, 600, 900)]
    assert rates == pytest.approx([0.055, 0.01, 0.1, 0.055, 0.01], abs=1e-4)


@pytest.mark.parametrize("shape", [(8, 30), (30, 8)])
def test_muon_evens_out_singular_values_and_keeps_directions(shape):
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    found = left.T @ orthogonalised(left * torch.logspace(-2, 0, 8) @ right) @ right.T
    torch.testing.assert_close(found, found.diag().diag(), atol=1e-3, rtol=0)
    assert found.diag().tolist() == pytest.approx([1] * 8, abs=0.35)


def test_a_diverged_run_saves_nothing(tmp_path):
    with pytest.raises(PerceptionError, match="loss is nan"):
        fit(small_network(), lambda network: mean_loss(network) * np.nan, Schedule(steps=5), tmp_path / "run")
    assert not list(tmp_path.iterdir())


def test_two_processes_draw_different_batches_and_agree(tmp_path):
    script = tmp_path / "train.py"
    script.write_text(
        "import os, pathlib, torch\n"
        "from perception_core.training.loop import Schedule, fit\n"
        "network, drawn = torch.nn.Linear(2, 1), []\n"
        "def loss(replica):\n"
        "    drawn.append(torch.rand(4, 2))\n"
        "    return replica(drawn[-1]).square().mean()\n"
        "fit(network, loss, Schedule(steps=5), pathlib.Path('checkpoint'))\n"
        "pathlib.Path(os.environ['RANK']).write_text(f'{network.weight.tolist()}|{drawn[0].tolist()}')\n"
        "torch.distributed.destroy_process_group()\n"
    )
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
    loopback = {**os.environ, "GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""}
    rendezvous = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    subprocess.run([*torchrun, *rendezvous, script], cwd=tmp_path, env=loopback, check=True, timeout=240)
    first, second = ((tmp_path / rank).read_text().split("|") for rank in "01")
    assert first[0] == second[0]
    assert first[1] != second[1]


def test_an_exported_model_runs_at_other_sizes_and_warm_starts(tmp_path):
    trained = small_network()
    fit(trained, mean_loss, Schedule(steps=5), tmp_path / "checkpoint")
    trained.cpu()
    export_model(trained, torch.rand(1, 3, 8, 8), ["map"], tmp_path, {"skill": "toy"}, free_axes=(2, 3))
    images = torch.rand(1, 3, 12, 9)
    expected = trained(images).detach().numpy()
    np.testing.assert_allclose(Model("toy", tmp_path)(images.numpy())["map"], expected, atol=2e-3)
    fresh = small_network(seed=1).eval()
    load_weights(fresh, tmp_path, "toy")
    np.testing.assert_allclose(fresh(images).detach().numpy(), expected, atol=2e-3)
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "fused.onnx")
    onnxruntime.InferenceSession(tmp_path / "model.onnx", options, providers=["CPUExecutionProvider"])
    assert b"BatchNormalization" not in (tmp_path / "fused.onnx").read_bytes()
    assert b"site-packages" not in (tmp_path / "model.onnx").read_bytes()
    with pytest.raises(InputError, match="another kind of network"):
        load_weights(small_network(width=5), tmp_path, "toy")
