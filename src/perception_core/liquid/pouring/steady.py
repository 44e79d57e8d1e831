"""The pouring paper's controller, as the yardstick for accuracy: tilt steadily, stop at the target, tilt back."""

from perception_core.liquid.pouring.setup import PourSetup
from perception_core.liquid.pouring.skill import Phase, Pour


class SteadyPour(Pour):
    """It sees through the same model as `Pour` and stops on the newest readings. It does not check for a rise."""

    def __init__(self, setup: PourSetup, target_fill: float, rate: float) -> None:
        """`rate` is in radians a second."""
        super().__init__(setup, target_fill)
        self._rate = rate

    def _fill(self) -> Phase:
        while self._watch.trend(self._check_all()) < self._target:
            yield from self._tilting("pouring", lambda now: self._command(now, self._rate))
