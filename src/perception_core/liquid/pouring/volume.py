"""From millilitres to a fill."""

from collections.abc import Sequence

import numpy as np

from perception_core.outcome import Code, SkillError

_MOST_DIAMETERS = 100


def fill_for_volume(millilitres: float, height: float, diameters: Sequence[float]) -> float:
    """`diameters` are inner ones, evenly spaced over the `height` from the inner bottom to the rim. Metres."""
    if not (0.01 < height < 0.5 and 0 < len(diameters) <= _MOST_DIAMETERS and all(0 <= d < 0.3 for d in diameters)):
        raise SkillError(
            Code.INVALID_GOAL,
            "target_ml needs the cup's inside in metres, such as cup_height: 0.11, cup_diameters: [0.06, 0.075]",
        )
    fills = np.linspace(0, 1, 1001)
    areas = np.pi / 4 * np.interp((fills[1:] + fills[:-1]) / 2, np.linspace(0, 1, len(diameters)), diameters) ** 2
    volumes = 1e6 * height * np.append(0, np.cumsum(areas * np.diff(fills)))
    if not 0 < millilitres <= volumes[-1]:
        raise SkillError(Code.INVALID_GOAL, f"target_ml is {millilitres:g}, but this cup holds {volumes[-1]:.0f} ml")
    return float(np.interp(millilitres, volumes, fills))
