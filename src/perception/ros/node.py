"""The base of every node: lifecycle, parameters, diagnostics, waiting and shutdown."""

import logging
import signal
import sys
import time
import traceback
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from pydantic import Field
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future
from rclpy.timer import Timer

from perception.ros.convert import NANOSECONDS
from perception.ros.settings import Parameters
from perception_core.config import Strict
from perception_core.errors import PerceptionError

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
_DIAGNOSTICS_PERIOD = 0.5
_WAIT_PERIOD = 0.02


@dataclass(frozen=True)
class Health:
    """The message is logged whenever it changes, so figures that keep changing belong in `values`."""

    level: bytes = OK
    message: str = "running"
    values: dict[str, object] = field(default_factory=dict)


class NodeSettings(Strict):
    autostart: bool = Field(True, description="Configure and activate at start, with no lifecycle manager.")


Own = TypeVar("Own", bound=NodeSettings)


class ManagedNode(LifecycleNode, Generic[Own]):
    """Subclasses fill in `load`, `start`, `stop`, `unload` and `health`.

    A node that cannot load stays alive and unconfigured, with the reason in its log and on /diagnostics. Fix the
    parameter and configure it again.
    """

    def __init__(self, name: str, kind: type[Own], live: Collection[str] = ()) -> None:
        super().__init__(name)
        self.active = self._loaded = False
        self.failure = ""
        self._logged = Health().message
        self._steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._own_parameters = Parameters(self, kind, live, lambda: not self._loaded)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.reporting = self.every(_DIAGNOSTICS_PERIOD, self._report)

    def load(self) -> None:
        """Read files and models."""

    def start(self) -> None:
        """Open inputs and outputs."""

    def stop(self) -> None:
        """Close what `start` opened. What cannot end at once, such as a motion, may go on while `busy`."""

    def unload(self) -> None:
        """Release what `load` took."""

    def health(self) -> Health:
        """Asked only while active."""
        return Health()

    @property
    def busy(self) -> bool:
        """While true, the process does not exit and the node is not cleaned up."""
        return False

    @property
    def settings(self) -> Own:
        return self._own_parameters.current

    def now(self) -> float:
        """ROS time, in seconds."""
        return float(self.get_clock().now().nanoseconds / NANOSECONDS)

    def every(self, seconds: float, callback: Callable[[], None]) -> Timer:
        """A timer on the steady clock. ROS timers freeze when /clock stops, and deadlines must not."""
        return self.create_timer(seconds, callback, clock=self._steady_clock)

    def resolve(self, future: Future, result: object = None) -> None:
        """Resume the coroutine that awaits `future` now, not when the executor next happens to wake."""
        future.set_result(result)
        self.executor.wake()

    async def until(self, condition: Callable[[], bool], seconds: float) -> bool:
        """Wait without blocking the node, and return whether the condition came true in time."""
        deadline, woken = time.monotonic() + seconds, Future()
        timer = self.every(_WAIT_PERIOD, lambda: None if woken.done() else self.resolve(woken))
        try:
            while not (met := condition()) and time.monotonic() < deadline:
                await woken
                woken = Future()
        finally:
            self.destroy_timer(timer)
        return met

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._loaded = self._attempt(self.load)
        return _transition(self._loaded)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.active = self._attempt(self.start)
        return _transition(self.active)

    def on_deactivate(self, state: LifecycleState | None = None) -> TransitionCallbackReturn:
        if self.active:
            self.active = False
            self._attempt(self.stop)
        return _transition(True)

    def on_cleanup(self, state: LifecycleState | None = None) -> TransitionCallbackReturn:
        if self._loaded and not self.busy:
            self._loaded = False
            self._attempt(self.unload)
        return _transition(not self._loaded)

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self.on_deactivate()

    def _attempt(self, step: Callable[[], None]) -> bool:
        self.failure = ""
        try:
            step()
        except Exception as error:  # rclpy would swallow it without a word.
            self.failure = self.explain(error)
            self._report()
        return not self.failure

    def explain(self, error: Exception) -> str:
        """One line for an error. One that we did not expect has its traceback logged too."""
        if isinstance(error, PerceptionError | OSError):
            return str(error)
        self.get_logger().error("".join(traceback.format_exception(error)), throttle_duration_sec=5.0)
        return f"internal error: {error!r}"

    def _report(self) -> None:
        if self.failure:
            health = Health(ERROR, self.failure, {"failed": True})
        else:
            health = self.health() if self.active else Health(WARN, "not active; configure and activate the node")
        if health.message != self._logged:
            self._logged = health.message
            # rclpy ties a severity to each line that logs.
            if health.level == ERROR:
                self.get_logger().error(health.message)
            elif health.level == WARN:
                self.get_logger().warning(health.message)
            else:
                self.get_logger().info(health.message)
        values = [KeyValue(key=key, value=str(value)) for key, value in health.values.items()]
        name = self.get_fully_qualified_name()
        report = DiagnosticArray(
            status=[DiagnosticStatus(level=health.level, name=name, message=health.message, values=values)]
        )
        report.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(report)


def _transition(succeeded: bool) -> TransitionCallbackReturn:
    return TransitionCallbackReturn.SUCCESS if succeeded else TransitionCallbackReturn.FAILURE


def run_node(make: Callable[[], ManagedNode[Any]]) -> int:
    """Spin one node on one thread until a signal. Then let it make the arm safe before ROS goes away."""
    logging.basicConfig(format="%(message)s")
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: signals.append(received))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = make()
    except PerceptionError as error:
        print(error, file=sys.stderr)
        return 2
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    try:
        if node.settings.autostart and node.trigger_configure() == TransitionCallbackReturn.SUCCESS:
            node.trigger_activate()
        while not signals:
            executor.spin_once(timeout_sec=0.1)
    finally:
        node.reporting.cancel()
        node.on_deactivate()
    while node.busy:
        executor.spin_once(timeout_sec=0.1)
    node.on_cleanup()
    rclpy.shutdown()
    return 0
