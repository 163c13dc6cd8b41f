"""Builds the canonical variables of one part of a grid from the quantities that it stores."""

from collections import defaultdict
from collections.abc import Callable, Mapping

import numpy as np

from ..core.arrays import Field
from ..core.errors import InputError
from ..core.read_options import ReadOptions
from ..core.variables import UNITS
from . import thermodynamics as thermo
from .accumulations import totals
from .fields import Alternatives, Computed, Fields, Sum
from .gaps import drop_empty_first_steps
from .inventory import report_gaps
from .joining import GridPart
from .model_levels import (
    STANDARD_LEVELS,
    BetweenHalfLevels,
    Columns,
    HybridPressure,
    Integrated,
    Interpolated,
)
from .notes import Notes, listed
from .quantities import ENERGY_FLOWS, FLOWS, WINDS, Meaning, is_state
from .stacks import Stack
from .stored import Stored
from .timeline import TimeIndex
from .units import Conversion
from .wind_direction import with_components
from .winds import WindFrames

# Each total, from the first list of signed terms that the files hold in full.
SUMS = {
    "precipitation": ["+convective_rain +large_scale_rain"],
    "top_net_radiation": [
        "+top_net_solar +top_net_thermal",
        "+top_net_solar -top_thermal_up",
        "+top_solar_down -top_solar_up -top_thermal_up",
    ],
    "surface_net_radiation": [
        "+surface_net_solar +surface_net_thermal",
        "+surface_solar_down -surface_solar_up +surface_thermal_down -surface_thermal_up",
    ],
}


def _of_one_kind(stacks: list[Stack]) -> list[Stack]:
    """The best-ranked stacks, so that different windows or wind frames are never mixed."""
    best = min(stack.meaning.rank for stack in stacks)
    kept = [stack for stack in stacks if stack.meaning.rank == best]
    frames = {stack.meaning.frame: stack.file for stack in kept}
    if kept[0].quantity in WINDS and {"earth", "grid"} <= set(frames):
        raise InputError(
            f"{listed(frames.values())}: some winds are flagged as east and north and others as "
            "relative to the grid. Audit them apart."
        )
    return kept


class Builder:
    """Derives the canonical variables of one part of a grid from its stacks."""

    def __init__(
        self,
        part: GridPart,
        timeline: TimeIndex,
        conversions: Mapping[Stack, Conversion],
        options: ReadOptions,
        notes: Notes,
    ) -> None:
        self._part, self._timeline, self._options, self._notes = part, timeline, options, notes
        groups = defaultdict(list)
        for stack in part.stacks:
            groups[stack.vertical == "model", stack.quantity].append(stack)
        self._stored: dict[str, Stored] = {}
        self._on_model_levels: dict[str, Stored] = {}
        for (is_model, quantity), stacks in groups.items():
            frames = {stack.meaning.frame for stack in stacks if quantity in WINDS}
            if quantity in FLOWS or len(frames) > 1:
                stacks = _of_one_kind(stacks)
            stored = Stored(stacks, timeline, conversions, part.selections)
            if stored.present.any():
                (self._on_model_levels if is_model else self._stored)[quantity] = stored
        self._fields: dict[str, Fields] = dict(self._stored)
        self.derived: set[str] = set()

    def build(self) -> dict[str, Fields]:
        """Each canonical variable, in SI units, on pressure levels, with winds east and north."""
        states = {q: s for q, s in (self._on_model_levels | self._stored).items() if is_state(q)}
        drop_empty_first_steps(states, self._timeline, self._notes)
        report_gaps(states, self._timeline, self._part.files, self._notes)
        self._derive("surface_pressure", thermo.pressure_from_logarithm, "log_surface_pressure")
        self._fields = with_components(self._fields, self._notes)
        direct = set(self._fields)
        self._interpolate()
        self._derive("geopotential", thermo.geopotential_from_height, "geometric_height")
        self._derive("temperature", thermo.temperature_from_potential, "potential_temperature")
        self._derive("specific_humidity", thermo.humidity_from_mixing_ratio, "mixing_ratio")
        self._derive_humidity()
        self._derive_omega()
        frames = WindFrames(self._part, self._options, self._notes)
        for names in (("u", "v"), ("u10", "v10")):
            stored = self._stored if names[0] in direct else states
            held = [stored[name].origins[0].meaning for name in names if name in stored]
            # With no stored component, the wind came from a direction, which counts from north.
            frames.settle(self._fields, names, held[0] if held else Meaning("u", frame="earth"))
        self._total_flows()
        return {name: self._fields[name] for name in UNITS if name in self._fields}

    def _derive(
        self, name: str, formula: Callable[..., Field], *inputs: str, how: str = ""
    ) -> None:
        """Adds the fields that a formula gives and that are not stored."""
        if inputs[0] not in self._fields:
            return
        source = inputs[0].replace("_", " ")
        if lacking := [quantity for quantity in inputs if quantity not in self._fields]:
            self._notes.assume(f"The {source} is not used, as there is no {lacking[0]} beside it.")
            return
        computed = Computed(formula, *(self._fields[quantity] for quantity in inputs))
        existing = self._fields.get(name)
        covered = existing.present_at(computed.levels) if existing else np.False_
        if (computed.present & ~covered).any():
            self._fields[name] = Alternatives([existing, computed]) if existing else computed
            where = " where it is not stored" if existing else ""
            self._notes.assume(f"{name} was computed from the {source}{where}{how}.")
            if name != "geopotential":
                self.derived.add(name)

    def _derive_humidity(self) -> None:
        relative, temperature = map(self._fields.get, ("relative_humidity", "temperature"))
        stored = self._fields.get("specific_humidity")
        if relative is None or (stored and set(relative.levels) <= set(stored.levels)):
            return
        is_mixed = self._options.saturation == "mixed"
        if self._options.saturation == "auto" and temperature:
            origin = (self._on_model_levels | self._stored)["relative_humidity"].origins[0]
            is_mixed = origin.meaning.over_ice or thermo.looks_over_ice(relative, temperature)
        formula = thermo.humidity_mixed_phase if is_mixed else thermo.humidity_over_water
        how = ", taken as over " + ("ice in cold air" if is_mixed else "water")
        self._derive("specific_humidity", formula, "relative_humidity", "temperature", how=how)

    def _derive_omega(self) -> None:
        inputs = ["w", "temperature"]
        w, humidity = self._fields.get("w"), self._fields.get("specific_humidity")
        if w and humidity and not (w.present & ~humidity.present_at(w.levels)).any():
            inputs.append("specific_humidity")
        self._derive("omega", thermo.omega_from_w, *inputs, how=" as -rho g w")

    def _interpolate(self) -> None:
        # Components come first, since a direction cannot be interpolated across north.
        aloft = with_components(self._on_model_levels, self._notes)
        aloft.pop("pressure", None)
        if not aloft:
            return
        if {"geopotential", "temperature", "u"} & set(self._fields):
            self._notes.assume("Model levels are not used, as there are pressure levels.")
            return
        columns = self._columns(aloft)
        if columns is None:
            return
        for quantity, fields in list(aloft.items()):
            if set(fields.levels) == {*columns.levels, max(columns.levels) + 1}:
                aloft[quantity] = BetweenHalfLevels(fields)
            elif not columns.has_all(fields).any():
                del aloft[quantity]
                self._notes.assume(f"{quantity} is left out, as it lacks some of the model levels.")
        for quantity, fields in aloft.items():
            curve = aloft.get("temperature") if quantity == "geopotential" else None
            self._fields[quantity] = Interpolated(fields, columns, curve)
        self._notes.assume(
            f"{len(columns.levels)} model levels were interpolated, linearly in ln p, to "
            f"{listed((f'{level:g}' for level in columns.targets), 40)} hPa."
        )
        if not {"geopotential", "geometric_height"} & set(aloft):
            self._integrate(columns, aloft)

    def _columns(self, aloft: dict[str, Fields]) -> Columns | None:
        pressure: Fields | None = self._on_model_levels.get("pressure")
        coefficients = {
            level: pair for s in self._part.stacks for level, pair in s.coefficients.items()
        }
        if pressure is None and coefficients and "surface_pressure" in self._fields:
            pressure = HybridPressure(coefficients, self._fields["surface_pressure"])
        leading = aloft.get("temperature") or max(aloft.values(), key=lambda f: len(f.levels))
        levels = [level for level in leading.levels if pressure is None or level in pressure.levels]
        lacks = ["a second level"] * (len(levels) < 2)
        if pressure is None:
            lacks += ["surface pressure (sp or lnsp)"] * ("surface_pressure" not in self._fields)
            lacks += ["hybrid coefficients or a pressure field"] * (not coefficients)
        elif not pressure.present_at(levels).all(axis=1).any():
            lacks.append("a pressure at every level")
        if pressure and not lacks:
            columns = Columns(pressure, levels, self._options.levels_hpa or STANDARD_LEVELS)
            if columns.targets:
                return columns
            lacks.append("levels on both sides of any wanted pressure (see the option levels_hpa)")
        for quantity in aloft:
            # A lone lowest level beside surface fields is no upper air, and no great loss.
            self._notes.obstacles[quantity if len(levels) > 1 else "model level"] = (
                f"{self._part.files}: {listed(aloft)} on {len(leading.levels)} model level(s) "
                f"cannot be put on pressure levels, for lack of {' and '.join(lacks)}. "
                "Add what is lacking, or give pressure levels."
            )
        return None

    def _integrate(self, columns: Columns, aloft: dict[str, Fields]) -> None:
        if "temperature" not in aloft or {"surface_pressure", "orography"} - set(self._fields):
            return
        integrated = Integrated(columns, aloft, self._fields)
        if integrated.reaches_ground():
            self._fields["geopotential"] = integrated
            self.derived.add("geopotential")
            self._notes.assume(
                "Geopotential was integrated hydrostatically from the ground, so hydrostatic "
                "balance cannot be tested."
            )

    def _total_flows(self) -> None:
        def total(quantity: str) -> Fields:
            stored, as_rate = self._stored[quantity], quantity in ENERGY_FLOWS
            return totals(stored, self._timeline, self._options, self._notes, as_rate)

        for name in (name for name in UNITS if name in FLOWS):
            if name in self._stored:
                self._fields[name] = total(name)
                continue
            for recipe in SUMS.get(name, []):
                terms = [(int(f"{term[0]}1"), term[1:]) for term in recipe.split()]
                if all(quantity in self._stored for _, quantity in terms):
                    self._fields[name] = Sum([(sign, total(quantity)) for sign, quantity in terms])
                    break
