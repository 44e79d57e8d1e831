"""Shorthand for building MuJoCo models."""

from typing import Any

import mujoco
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

from perception_core.geometry import Floats

SHAPES = mujoco.mjtGeom
# Bit 1 is things and bit 2 the arm, which the planner keeps from touching itself.
THING = {"contype": 1, "conaffinity": 3}
ARM = {"contype": 2, "conaffinity": 1}
LOOKS_ONLY = {"contype": 0, "conaffinity": 0, "density": 0}


def new_spec() -> mujoco.MjSpec:
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    spec.option.timestep, spec.option.integrator = 0.002, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    # Soft friction would let a pinched object creep out of the fingers.
    spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 50
    # A contact's softness grows as the bodies get lighter, and a paperback's cover weighs grams.
    spec.default.geom.solref, spec.default.geom.solimp = (0.005, 1), (0.98, 0.998, 0.0005, 0.5, 2)
    spec.default.geom.friction = (0.5, 0.005, 0.0001)
    return spec


def placed(pose: Floats) -> dict[str, Floats]:
    return {"pos": pose[:3, 3], "quat": np.roll(Rotation.from_matrix(pose[:3, :3]).as_quat(), 1)}


def add_box(body: Any, corner: ArrayLike, opposite: ArrayLike, colour: ArrayLike = (1, 1, 1), **options: Any) -> Any:
    low, high = np.sort([corner, opposite], axis=0)
    return body.add_geom(
        type=SHAPES.mjGEOM_BOX, pos=(low + high) / 2, size=(high - low) / 2, rgba=np.append(colour, 1), **options
    )


def add_rod(body: Any, start: ArrayLike, end: ArrayLike, radius: float, colour: ArrayLike, **options: Any) -> Any:
    options.setdefault("type", SHAPES.mjGEOM_CAPSULE)
    return body.add_geom(fromto=np.append(start, end), size=(radius, 0, 0), rgba=np.append(colour, 1), **options)


def add_print(spec: mujoco.MjSpec, picture: NDArray[Any], gloss: float = 0.1) -> str:
    """A material that shows a picture (RGB in 0..1) once across a box's top, upright when y is up. Returns its name."""
    name, (height, width) = f"print{len(spec.textures)}", picture.shape[:2]
    texture = spec.add_texture(name=name, type=mujoco.mjtTexture.mjTEXTURE_2D, width=width, height=height, nchannel=3)
    texture.data = np.clip(255 * picture, 0, 255).astype(np.uint8).tobytes()
    spec.add_material(name=name, specular=gloss).textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
    return name
