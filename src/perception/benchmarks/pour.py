"""Closed-loop pours in lock-step, with rendered frames and the shipped network in the loop."""

import numpy as np
from tqdm import tqdm

from perception.benchmarks.options import ROBOTS, Options
from perception_core.arm.lockstep import run_lockstep
from perception_core.arm.supervisor import Outcome, Supervisor
from perception_core.geometry import focal_length
from perception_core.liquid.level import LevelEstimator
from perception_core.liquid.pouring.skill import Pour, PourSetup
from perception_core.liquid.pouring.watch import LevelSample
from perception_core.outcome import Code
from perception_sim.glass.camera import CupCamera
from perception_sim.lockstep import PourWorld
from perception_sim.pouring import PourScene

_POURS = ((0.0, 0.25), (0.0, 0.5), (0.0, 0.75), (0.25, 0.75))


def run(options: Options) -> dict[str, float]:
    """Each trial is a new glass and scene, and the four pours into it. The arms take turns."""
    errors, seconds, spills, successes = [], [], 0, 0
    for trial in tqdm(range(options.trials or 12), unit="glass"):
        camera = CupCamera(options.seed + trial)
        setup = PourSetup.load(ROBOTS[trial % len(ROBOTS)], "sim", "sim")
        for number, (start, target) in enumerate(_POURS):
            seed = (options.seed + trial) * len(_POURS) + number
            outcome, scene = pour_by_sight(setup, camera, seed, start, target)
            errors.append(100 * (scene.fill - target))
            seconds.append(scene.arm.time)
            spills += scene.water.spilled > 0
            successes += outcome.code == Code.SUCCESS
    return {
        "pours": len(errors),
        "success_rate": successes / len(errors),
        "rmse_percent": float(np.sqrt(np.mean(np.square(errors)))),
        "mean_error_percent": float(np.mean(errors)),
        "worst_error_percent": float(np.abs(errors).max()),
        "spills": spills,
        "mean_seconds": float(np.mean(seconds)),
    }


def pour_by_sight(
    setup: PourSetup, camera: CupCamera, seed: int, start: float, target: float
) -> tuple[Outcome, PourScene]:
    estimator, rng = LevelEstimator(), np.random.default_rng(seed)

    def look(scene: PourScene) -> LevelSample:
        frame = camera.frame(scene.fill, scene.water.arriving, rng)
        reading = estimator.measure(frame, focal=focal_length(len(frame), camera.vertical_fov))
        return LevelSample(scene.arm.time, reading.fill, reading.confidence, reading.cup_box)

    world = PourWorld(PourScene(setup, camera, seed, start), look)
    return run_lockstep(Supervisor(Pour(setup, target), setup.gate(), world), world), world.scene
