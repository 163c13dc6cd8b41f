"""Wind that is stored as speed and direction instead of as two components."""

from collections.abc import Mapping

import numpy as np

from ..core.arrays import Field
from .fields import Computed, Fields
from .notes import Notes
from .quantities import SPEED_AND_DIRECTION
from .stacks import Stack


def eastward_wind(level: float, speed: Field, direction: Field) -> Field:
    """u = -V sin(d), where the wind blows from d degrees clockwise from north."""
    return _component(speed, np.sin(np.radians(direction)))


def northward_wind(level: float, speed: Field, direction: Field) -> Field:
    """v = -V cos(d), where the wind blows from d degrees clockwise from north."""
    return _component(speed, np.cos(np.radians(direction)))


def _component(speed: Field, factor: Field) -> Field:
    return np.where(speed == 0, speed, -speed * factor)  # a calm may have no direction


class WindComponent(Computed):
    """u or v, computed from a speed and a direction."""

    def precision(self, moment: int, level: float) -> float:
        """The packing step in m/s, with that of the direction at a typical speed."""
        speed, direction = self._inputs
        along, turn = (source.precision(moment, level) for source in (speed, direction))
        if turn == 0:
            return along
        speeds = speed.read(moment, level)
        speeds = speeds[np.isfinite(speeds)]
        typical = np.sqrt(np.mean(np.square(speeds, dtype=np.float64))) if speeds.size else 0.0
        return float(np.hypot(along, typical * np.radians(turn)))


def with_components(fields: Mapping[str, Fields], notes: Notes) -> dict[str, Fields]:
    """The same fields, with each pair of speed and direction replaced by u and v."""
    result = dict(fields)
    for (u, v), names in SPEED_AND_DIRECTION.items():
        pair = [result.pop(name) for name in names if name in result]
        if len(pair) == 2:
            result[u] = WindComponent(eastward_wind, *pair)
            result[v] = WindComponent(northward_wind, *pair)
            notes.assume(
                f"{u} and {v} were computed from the wind's speed and direction. Directions count "
                "from true north, unless the option wind_frame is grid."
            )
    return result


def one_form_of_wind(stacks: list[Stack], notes: Notes) -> list[Stack]:
    """Keeps speed and direction only where both are stored and a wind component is lacking."""
    held = {(stack.vertical, stack.quantity) for stack in stacks}
    spare = set()
    for vertical in {stack.vertical for stack in stacks}:
        for forms in SPEED_AND_DIRECTION.items():
            components, polar = ({(vertical, name) for name in form} for form in forms)
            spare |= components if polar <= held and not components <= held else polar
    notes.unused |= {s.name: None for s in stacks if (s.vertical, s.quantity) in spare}
    return [stack for stack in stacks if (stack.vertical, stack.quantity) not in spare]
