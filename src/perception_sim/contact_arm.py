"""An arm and its fingers as MuJoCo bodies, which hold things by friction and give way under load."""

from dataclasses import replace
from typing import Any

import mujoco
import numpy as np

from perception_core.arm.driver_profile import GripperProfile
from perception_core.arm.profile import Arm
from perception_core.arm.trajectory import Joints
from perception_core.errors import InputError
from perception_core.geometry import Floats
from perception_sim.arm import SimulatedArm
from perception_sim.gripper import SimulatedGripper
from perception_sim.solids import ARM, SHAPES, add_box, add_rod, placed

# N m a radian, from the shoulder to the wrist: the gains of franka_ros2's trajectory controller.
_STIFFNESS = (600, 600, 600, 600, 250, 150, 50)
_DAMPING_SECONDS = 0.06
_POSITION_CONTROL = 8.0
"""How many times stiffer an arm is whose driver takes positions, as Kinova's does. This is a guess."""
_LINK_MASSES, _ROTOR_INERTIAS = (3.0, 0.7), (0.3, 0.05)
_EFFORT_NOISE, _EFFORT_BIAS, _JOINT_FRICTION = 0.05, 0.3, 0.15
_FINGER_STIFFNESS = 20000.0
_STALL = 0.005


class ContactGripper(SimulatedGripper):
    """The motor runs on when the fingers stall, so they close if the object slips out."""

    def __init__(self, profile: GripperProfile) -> None:
        super().__init__(profile)
        self.driven_to = self.width

    def stop(self) -> None:
        if self.moving:
            self.driven_to = self.width
        super().stop()

    def _close_in(self, step: float) -> bool:
        self.driven_to = float(np.clip(self._goal, self.driven_to - step, self.driven_to + step))
        if self.driven_to < self.width - _STALL:
            self.driven_to = self._goal
        return self.driven_to == self._goal

    def _let_go(self, width: float) -> None:
        self.driven_to = width


class ContactArm(SimulatedArm):
    """Each joint is a spring towards the controller's set point, with gravity compensated.

    Call `add_to` on a model before any other joint is added, and `enter` once it is compiled.
    """

    def __init__(
        self, arm: Arm, start: Floats, flange_T_tool: Floats, rng: np.random.Generator, stiff: bool = False
    ) -> None:
        super().__init__(arm, start, rng)
        if arm.profile.gripper is None:
            raise InputError("this scene needs an arm whose profile has a gripper")
        self.gripper, self._flange_T_tool = ContactGripper(arm.profile.gripper), flange_T_tool
        self._count, self._desired, self._owed = len(self.true_positions), self.true_positions, 0.0
        along = np.linspace(0, len(_STIFFNESS) - 1, self._count)
        self._gains = np.interp(along, range(len(_STIFFNESS)), _STIFFNESS) * (_POSITION_CONTROL if stiff else 1)
        self._effort_bias = _EFFORT_BIAS * rng.standard_normal(self._count)

    def add_to(self, spec: mujoco.MjSpec) -> None:
        chain, body = self.chain, spec.worldbody
        masses, rotors = (np.linspace(*ends, self._count) for ends in (_LINK_MASSES, _ROTOR_INERTIAS))
        for _, joint, spheres in self.arm.bodies:
            options: dict[str, Any] = {"contype": 0, "conaffinity": 0}
            if joint >= 0:
                name, gain = chain.names[joint], self._gains[joint]
                body = body.add_body(gravcomp=1, **placed(chain.offsets[joint]))
                kind = mujoco.mjtJoint.mjJNT_SLIDE if chain.sliding[joint] else mujoco.mjtJoint.mjJNT_HINGE
                body.add_joint(name=name, type=kind, axis=(0, 0, 1), armature=rotors[joint])
                _add_servo(spec, name, gain, gain * _DAMPING_SECONDS)
                options = {**ARM, "mass": masses[joint] / len(spheres)}
            for *centre, radius in spheres:
                body.add_geom(pos=centre, size=(radius, 0, 0), rgba=(0.9, 0.9, 0.9, 1), **options)
        hand = body.add_body(gravcomp=1, **placed(chain.offsets[-1] @ self._flange_T_tool))
        add_rod(hand, (0, 0, -0.15), (0, 0, -0.07), 0.04, (0.85, 0.85, 0.85), type=SHAPES.mjGEOM_CYLINDER, **ARM)
        add_box(hand, (-0.015, -0.055, -0.07), (0.015, 0.055, -0.05), (0.3, 0.3, 0.3), **ARM)
        for name, side in (("left finger", 1), ("right finger", -1)):
            finger = hand.add_body(gravcomp=1)
            finger.add_joint(name=name, type=mujoco.mjtJoint.mjJNT_SLIDE, axis=(0, side, 0), armature=0.5)
            # Rubber pads resist a twist about their normal too.
            pad = {"friction": (1.0, 0.005, 0.0001), "condim": 4, **ARM}
            add_box(finger, (-0.009, 0, -0.05), (0.009, side * 0.012, 0.01), (0.15, 0.15, 0.15), **pad)
        spec.add_equality(
            type=mujoco.mjtEq.mjEQ_JOINT, name1="left finger", name2="right finger", solref=(0.004, 1)
        ).solimp[:2] = 0.99, 0.999
        for name in ("left finger", "right finger"):
            _add_servo(spec, name, _FINGER_STIFFNESS, 0).forcelimited = True
            spec.joint(name).damping = 100 + 0 * spec.joint(name).damping

    def enter(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        self._model, self._data, count = model, data, self._count
        data.qpos[: count + 2] = data.ctrl[:] = [*self._desired, *[self.gripper.width / 2] * 2]
        mujoco.mj_forward(model, data)

    @property
    def desired(self) -> Floats:
        return self._desired

    def joints(self) -> Joints:
        data, arm = self._data, np.s_[: self._count]
        errors = self._effort_bias + _EFFORT_NOISE * self._rng.standard_normal(self._count)
        errors += _JOINT_FRICTION * np.tanh(data.qvel[arm] / 0.01)
        efforts = data.qfrc_actuator[arm] + data.qfrc_gravcomp[arm] + errors
        return replace(self._measured(data.qvel[arm]), efforts=efforts)

    def advance(self, seconds: float) -> None:
        model, data, count = self._model, self._data, self._count
        before = self._desired + _DAMPING_SECONDS * self._velocities
        super().advance(seconds)
        steps, self._owed = divmod(self._owed + seconds + 1e-9, model.opt.timestep)
        model.actuator_forcerange[count:] = -self.gripper.force, self.gripper.force
        data.ctrl[count:] = self.gripper.driven_to / 2
        loads = []
        for set_point in np.linspace(before, self._desired + _DAMPING_SECONDS * self._velocities, int(steps) + 1)[1:]:
            data.ctrl[:count] = set_point
            mujoco.mj_step(model, data)
            loads.append(data.qfrc_constraint[:count].copy())
        self.true_positions = data.qpos[:count].copy()
        self.gripper.width = max(float(data.qpos[count : count + 2].sum()), 0.0)
        if loads:
            # As a Franka does it: from the filtered torques that contacts put on the joints.
            jacobian = self.chain.jacobian(self.true_positions)
            self.contact_force[:] = np.linalg.lstsq(jacobian.T, np.mean(loads, axis=0), rcond=None)[0][:3]

    def _track(self, positions: Floats) -> None:
        self._desired = positions


def _add_servo(spec: mujoco.MjSpec, joint: str, stiffness: float, damping: float) -> Any:
    servo = spec.add_actuator(target=joint, trntype=mujoco.mjtTrn.mjTRN_JOINT, forcerange=(-1, 1), forcelimited=False)
    servo.set_to_position(kp=stiffness, kv=damping)
    return servo
