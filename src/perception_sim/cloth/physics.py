"""A rectangular cloth on a table as a MuJoCo flex, with two hands that pinch its near edge."""

from __future__ import annotations

from dataclasses import dataclass

import mujoco
import numpy as np

from perception_sim.cloth.motion import FRAME_RATE

STEPS_PER_FRAME = 3
AIR_DRAG = 0.07  # share of each vertex's speed lost per frame
STRETCH_STIFFNESS = 500.0  # N/m


@dataclass(frozen=True)
class Fabric:
    """One cloth. Its width lies along x and its depth along y; SI units."""

    width: float
    depth: float
    bending: float = 1e-5  # rigidity, N m
    shear: float = 0.02  # shear modulus over Young's: woven cloth gives along its bias
    areal_density: float = 0.2
    thickness: float = 0.004
    friction: float = 0.6
    resolution: int = 17  # vertices along the side of a square of the same area

    @classmethod
    def sample(cls, rng: np.random.Generator, square: bool = False) -> Fabric:
        """Anything from a limp napkin to a stiff towel."""
        side = rng.uniform(0.36, 0.62)
        aspect = np.exp(rng.normal(0, 0.025) if square or rng.random() < 0.4 else rng.uniform(-0.48, 0.3))
        return cls(
            width=side * aspect**0.5,
            depth=side / aspect**0.5,
            bending=10 ** rng.uniform(-5.8, -4.1),
            shear=10 ** rng.uniform(-2.6, -1.3),
            areal_density=rng.uniform(0.15, 0.35),
            thickness=rng.uniform(0.0035, 0.006),
            friction=rng.uniform(0.35, 0.9),
        )

    @property
    def diagonal(self) -> float:
        return float(np.hypot(self.width, self.depth))

    def flat_vertices(self) -> np.ndarray:
        """(rows, columns, 3). Both counts are odd, so that a fold in half runs along mesh edges."""
        stretch = (self.width / self.depth) ** 0.5
        columns, rows = (2 * round((self.resolution - 1) * scale / 2) + 1 for scale in (stretch, 1 / stretch))
        x, y = np.meshgrid(np.linspace(-0.5, 0.5, columns) * self.width, np.linspace(-0.5, 0.5, rows) * self.depth)
        return np.stack([x, y, np.full_like(x, self.thickness / 2)], axis=-1)


def _model_xml(fabric: Fabric) -> str:
    flat = fabric.flat_vertices()
    rows, columns = flat.shape[:2]
    triangles = []
    for row, column in np.ndindex(rows - 1, columns - 1):
        a = row * columns + column
        b, c, d = a + 1, a + columns, a + columns + 1
        # Alternating diagonals let the cloth fold equally well along either of its own.
        triangles += [a, b, d, a, d, c] if (row + column) % 2 == 0 else [a, b, c, b, d, c]
    shell = (12 * fabric.bending / STRETCH_STIFFNESS) ** 0.5  # the plate that has both stiffnesses
    young = STRETCH_STIFFNESS / shell
    pinches = "".join(
        f'<connect body1="cloth_{column}" body2="hand{hand}" anchor="0 0 0" active="false"'
        ' solref=".01 1" solimp=".99 .999 .001"/>'
        for hand in range(2)
        for column in range(columns)
    )

    def words(values: object) -> str:
        return " ".join(map(str, np.ravel(np.asarray(values))))

    return f"""
    <mujoco>
      <size memory="64M"/>
      <option timestep="{1 / FRAME_RATE / STEPS_PER_FRAME}" integrator="discrete" solver="CG"
              tolerance="1e-4" iterations="40"/>
      <worldbody>
        <geom type="plane" size="2 2 .1" friction="{fabric.friction}"/>
        <body name="hand0" mocap="true"/>
        <body name="hand1" mocap="true"/>
        <flexcomp name="cloth" type="direct" dim="2" point="{words(flat)}" element="{words(triangles)}"
                  texcoord="{words(flat[..., :2] + 0.5)}" radius="{fabric.thickness / 2}"
                  mass="{fabric.areal_density * fabric.width * fabric.depth}">
          <elasticity young="{young}" shear="{young * fabric.shear}" thickness="{shell}" elastic2d="both"
                      damping=".01"/>
          <contact selfcollide="auto" friction="{fabric.friction}" solref=".015 1"/>
        </flexcomp>
      </worldbody>
      <equality>{pinches}</equality>
    </mujoco>"""


class ClothWorld:
    """Steps the cloth frame by frame and keeps every frame. Hand 0 works at -x and hand 1 at +x."""

    def __init__(self, fabric: Fabric) -> None:
        self.fabric = fabric
        self.rows, self.columns = fabric.flat_vertices().shape[:2]
        self._model = mujoco.MjModel.from_xml_string(_model_xml(fabric))
        self._model.eq_data[:, :6] = 0  # a pinch joins the vertex itself to the fingertips
        self._data = mujoco.MjData(self._model)
        mujoco.mj_forward(self._model, self._data)
        self.hands = self._data.mocap_pos
        self.grasps = np.array([-1, -1])  # the pinched column of the near edge, or -1
        self.guided = np.array([False, False])  # a pull that stands in for momentum; not a grasp
        self.frames: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []

    @property
    def vertices(self) -> np.ndarray:
        return np.array(self._data.flexvert_xpos).reshape(self.rows, self.columns, 3)

    def pinch(self, hand: int, column: int) -> None:
        """Close `hand` on a vertex of the near edge, letting go of any other."""
        self.release(hand)
        self.grasps[hand] = column % self.columns
        self.hands[hand] = self.vertices[0, column]
        self._data.eq_active[hand * self.columns + self.grasps[hand]] = True

    def release(self, hand: int) -> None:
        self._data.eq_active[hand * self.columns : (hand + 1) * self.columns] = False
        self.grasps[hand] = -1
        self.guided[hand] = False

    def move(self, targets: np.ndarray, seconds: float, bulge: np.ndarray | float = 0.0) -> None:
        """Take both hands to `targets` (2, 3) smoothly, passing `bulge` away from the straight line."""
        start = self.hands.copy()
        for phase in np.linspace(0, 1, max(1, round(seconds * FRAME_RATE)) + 1)[1:]:
            progress = (1 - np.cos(np.pi * phase)) / 2
            goal = start + (targets - start) * progress + bulge * np.sin(np.pi * progress) ** 0.75
            increment = (goal - self.hands) / STEPS_PER_FRAME
            for _ in range(STEPS_PER_FRAME):
                self.hands += increment
                mujoco.mj_step(self._model, self._data)
            self._data.qvel *= 1 - AIR_DRAG
            self.frames.append((self.vertices, self.hands.copy(), np.where(self.guided, -1, self.grasps)))

    def wait(self, seconds: float) -> None:
        self.move(self.hands.copy(), seconds)
