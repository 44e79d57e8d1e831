"""The depth camera, detector and task folder that the learner and the executor share."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

from pydantic import Field

from perception.graphs.arguments import SIM
from perception.ros.node import Health, ManagedNode, NodeSettings
from perception.ros.rgbd_input import RgbdInput
from perception_core.camera.assembler import RgbdPair
from perception_core.camera.profile import load_camera
from perception_core.geometry import Floats

_STALE_SECONDS = 2.0


class TaskSettings(NodeSettings):
    camera: str = Field(SIM, description="A camera profile with depth: sim, realsense, azure_kinect or a YAML file.")
    from_bag: bool = Field(False, description="Take the frames that the bag player replays, in place of the camera's.")
    reliability: Literal["auto", "reliable", "best_effort"] = Field(
        "auto", description="Of the image subscriptions. auto follows the publisher."
    )
    detector: str = Field("", description="edges, the default, or a folder from `articulation fetch-detector`.")
    tasks: str = Field("", description="The folder of saved tasks. Empty for ~/.local/share/perception-stack/tasks.")


class TaskCamera:
    """A bag plays once, from when something first listens. So with a bag it listens only between `begin` and `end`."""

    def __init__(
        self,
        node: ManagedNode[Any],
        world: str = "",
        fixed: Mapping[str, Floats] | None = None,
        on_frame: Callable[[RgbdPair], None] | None = None,
    ) -> None:
        self._node, self._settings = node, node.settings
        self._options: dict[str, Any] = {"world": world, "fixed": fixed, "on_frame": on_frame}
        self._options["reliability"] = self._settings.reliability
        self._input: RgbdInput | None = None
        if not self._settings.from_bag:
            profile, simulated = load_camera(self._settings.camera), self._settings.camera == SIM
            self._input = RgbdInput.of_profile(node, profile, simulated=simulated, **self._options)

    def begin(self) -> None:
        self._input = self._input or RgbdInput.of_bag(self._node, **self._options)

    def end(self) -> None:
        if self._settings.from_bag:
            self.close()

    def close(self) -> None:
        if self._input is not None:
            self._input.close()
            self._input = None

    def newest(self) -> RgbdPair | None:
        return self._input.newest_pair() if self._input else None

    def problem(self) -> Health | None:
        return self._input.problem(_STALE_SECONDS) if self._input else None
