"""A node's ROS parameters, declared from one class that describes and validates them."""

from collections.abc import Callable, Collection
from typing import Annotated, Generic

from pydantic import AfterValidator
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from perception_core.camera.region import Box
from perception_core.config import Settings, validated
from perception_core.errors import InputError


def optional_box(text: str) -> Box | None:
    return Box.parse(text) if text else None


def _checked_box(text: str) -> str:
    try:
        optional_box(text)
    except InputError as error:
        raise ValueError(str(error)) from None
    return text


BoxText = Annotated[str, AfterValidator(_checked_box)]


class Parameters(Generic[Settings]):
    """Those named in `live` can be set at any time; the rest only while `changeable()`, since loading reads them."""

    def __init__(self, node: Node, kind: type[Settings], live: Collection[str], changeable: Callable[[], bool]) -> None:
        self._node, self._kind, self._live, self._changeable = node, kind, live, changeable
        for name, field in kind.model_fields.items():
            # Dynamic, so that 1 serves for 1.0; the class checks the type.
            descriptor = ParameterDescriptor(description=field.description, dynamic_typing=True)
            node.declare_parameter(name, field.default, descriptor)
        self.current: Settings = self._with([])
        node.add_on_set_parameters_callback(self._validate)
        node.add_post_set_parameters_callback(self._apply)

    def _with(self, changes: list[Parameter]) -> Settings:
        values = {name: self._node.get_parameter(name).value for name in self._kind.model_fields}
        values |= {change.name: change.value for change in changes if change.name in values}
        return validated(self._kind, values, "parameter")

    def _validate(self, changes: list[Parameter]) -> SetParametersResult:
        try:
            self._with(changes)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        # use_sim_time is among the fixed ones: a pour must not have its clock swapped.
        fixed = [change.name for change in changes if change.name not in self._live]
        if fixed and not self._changeable():
            reason = f"{fixed[0]} is read when the node is configured; deactivate and clean up the node first"
            return SetParametersResult(successful=False, reason=reason)
        return SetParametersResult(successful=True)

    def _apply(self, changes: list[Parameter]) -> None:
        self.current = self._with(changes)
