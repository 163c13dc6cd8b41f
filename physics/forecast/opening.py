"""Opens files of any supported layout as one Forecast."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core.errors import InputError
from ..core.geometry import Geometry
from ..core.read_options import ReadOptions
from ..core.variables import CONDENSATE, STATIC
from ..formats.chunked import forget_chunks
from ..formats.containers import Contents, open_containers
from ..formats.damage import parsing
from ..formats.grib_index import GribFile
from ..formats.labelled import LabelledDataset
from ..formats.sources import Source
from . import repeated_points
from .array_labels import Needed
from .assembled import AssembledForecast
from .canonical import Builder
from .channels import split_channels
from .fields import Fields, Joined
from .from_arrays import GIVEN_RANK, ArrayReader
from .from_grib import GribReader
from .joining import GridPart, find_parts, joined_geometry, supply_meshes
from .level_numbers import mark_model_levels
from .magnitudes import settle_units
from .meshes import Mesh, Meshes
from .model import Forecast
from .model_levels import forget_columns
from .notes import Notes, listed
from .producers import Producer, producer_of
from .quantities import ALOFT, CANONICAL_OF
from .single_leads import settle_single_leads
from .stacks import Stack, check_field_count, selected
from .staggering import centre_winds
from .timeline import TimeIndex, build_timeline
from .units import Conversion, conversion
from .wind_direction import one_form_of_wind


def open_forecast(
    sources: Sequence[Source],
    options: ReadOptions | None = None,
    *,
    scratch: Path,
    names: Sequence[str] | None = None,
    needed: Needed | None = None,
) -> Forecast:
    """One dataset from files, folders, patterns, archives, URIs or xarray Datasets.

    `names` stand for the sources in messages. Archives unpack under `scratch`, which must outlive
    the Forecast and which the caller removes. Raises InputError for what cannot be read safely
    and without guessing. Of a long archive, only what is `needed` is opened.
    """
    options, notes = options or ReadOptions(), Notes()
    contents = open_containers(sources, names, Path(scratch), options.anonymous)
    if contents.passed_over:
        notes.assume(
            f"Files that hold no forecast were passed over: {listed(contents.passed_over)}."
        )
    try:
        with np.errstate(all="ignore"):
            stacks = _located_stacks(contents, options, notes, Path(scratch), needed)
            forecast = _assemble(stacks, options, notes, listed(contents.files, 3))
    finally:
        forget_chunks()
        forget_columns()
    forecast.files = tuple(contents.files)
    forecast.assumptions, forecast.damage = tuple(notes.assumptions), tuple(notes.damage)
    return forecast


def _located_stacks(
    contents: Contents, options: ReadOptions, notes: Notes, scratch: Path, needed: Needed | None
) -> list[Stack]:
    readers = _Readers(options, notes, needed)
    stacks = readers.stacks(contents)
    if options.grid_file:
        grid = open_containers([options.grid_file], None, scratch, options.anonymous)
        plain = _Readers(options.model_copy(update={"grid_file": None}), notes)
        supply_meshes(stacks, plain.meshes(grid), grid.files[0])
        notes.assume(f"Coordinates come from {grid.files[0]}, as the options say.")
    elif unplaced := [stack for stack in stacks if stack.mesh is None]:
        offered = readers.meshes(contents)
        for stack in unplaced:
            try:
                supply_meshes([stack], offered, None)
                assert stack.mesh is not None
                notes.assume(f"Coordinates come from {stack.mesh.file}, which has as many points.")
            except InputError as error:
                notes.obstacles.setdefault(stack.quantity, str(error))
                stacks.remove(stack)
    return one_form_of_wind(_wanted(stacks, options), notes)


class _Readers:
    def __init__(self, options: ReadOptions, notes: Notes, needed: Needed | None = None) -> None:
        self._needed = needed
        self._options, self._notes, self._meshes = options, notes, Meshes()
        self._grib = GribReader(options, notes, self._meshes)

    def stacks(self, contents: Contents) -> list[Stack]:
        datasets = self._adapted(contents, self._notes)
        every = [dataset for held in datasets.values() for dataset, _ in held]
        settle_single_leads(every, self._options, self._notes)
        stacks: list[Stack] = []
        count = 0
        for number, container in enumerate(contents.containers):
            with parsing(container.name, "its coordinates or attributes"):
                if isinstance(container, GribFile):
                    found = self._grib.stacks(container)
                else:
                    found = [s for pair in datasets[number] for s in self._reader(*pair).stacks()]
            count += sum(stack.labels.size for stack in found)
            check_field_count(container.name, count)
            stacks += found
        are_pressures = conversion("pressure", self._options.units.get("level", "")) is not None
        mark_model_levels(stacks, are_pressures, self._notes)
        for name in dict.fromkeys(stack.producer for stack in stacks if stack.producer):
            self._notes.assume(f"The layout was recognised as that of {name}.")
        return stacks

    def meshes(self, contents: Contents) -> list[Mesh]:
        datasets = self._adapted(contents, Notes())
        found: list[Mesh] = []
        for number, container in enumerate(contents.containers):
            with parsing(container.name, "its coordinates"):
                if isinstance(container, GribFile):
                    found += self._grib.meshes(container)
                else:
                    for pair in datasets[number]:
                        found += self._reader(*pair).coordinates.all()
        return found

    def _adapted(
        self, contents: Contents, notes: Notes
    ) -> dict[int, list[tuple[LabelledDataset, Producer]]]:
        """By the number of each container that is not GRIB, its datasets in the CF conventions."""
        adapted = {}
        for number, container in enumerate(contents.containers):
            if isinstance(container, GribFile):
                continue
            with parsing(container.name, "its coordinates or attributes"):
                producer = producer_of(container)
                datasets = producer.adapt(container, notes) or [container]
                for dataset in datasets:
                    split_channels(dataset, producer.names, self._options, notes)
            adapted[number] = [(dataset, producer) for dataset in datasets]
        return adapted

    def _reader(self, dataset: LabelledDataset, producer: Producer) -> ArrayReader:
        return ArrayReader(
            dataset, producer, self._options, self._notes, self._meshes, self._needed
        )


def _wanted(stacks: list[Stack], options: ReadOptions) -> list[Stack]:
    """The stacks without unwanted times and levels, or rivals of a variable that the user named."""

    def family(stack: Stack) -> str:
        return CANONICAL_OF.get(stack.quantity, stack.quantity)

    for stack in stacks:
        if stack.quantity not in STATIC and not stack.meaning.is_fixed:
            stack.labels = selected(stack.labels, options)
        if stack.vertical == "pressure" and options.levels_hpa:
            stack.labels = stack.labels[np.isin(stack.labels["level"], options.levels_hpa)]
        if (stack.vertical, stack.quantity) == ("model", "geopotential"):
            peers = [s for s in stacks if (s.vertical, s.quantity) == ("model", "geopotential")]
            if all(set(peer.labels["level"].tolist()) == {1} for peer in peers):
                for peer in peers:  # ECMWF files the surface geopotential under model level 1
                    peer.meaning = replace(peer.meaning, quantity="orography", units="m2/s2")
                    peer.vertical, peer.labels["level"] = "single", 0
    named = {family(stack) for stack in stacks if stack.meaning.rank == GIVEN_RANK}
    return [
        stack
        for stack in stacks
        if stack.labels.size and (stack.meaning.rank == GIVEN_RANK or family(stack) not in named)
    ]


def _assemble(
    stacks: list[Stack], options: ReadOptions, notes: Notes, files: str
) -> AssembledForecast:
    if notes.spans and all(stack.quantity in STATIC for stack in stacks):
        raise InputError(
            f"{files}: shares no valid time with the forecast; it runs from {min(notes.spans)} to "
            f"{max(notes.spans)}. Give data that overlaps the forecast, or leave it out."
        )
    _check_channel_options(options, notes, files)
    _check_options(options, notes, files, "names", stacks)
    _check_obstacles({stack.quantity for stack in stacks}, notes, files, options)
    timeline = build_timeline(stacks, options, notes)
    stacks = _on_timeline(stacks, timeline, notes)
    centre_winds(stacks, notes)
    parts = find_parts(stacks, notes)
    if len(kept := [stack for part in parts for stack in part.stacks]) < len(stacks):
        timeline = build_timeline(kept, options, Notes())
    conversions: dict[Stack, Conversion] = {}
    for part in parts:
        conversions |= settle_units(part.stacks, options, notes)
    _check_options(options, notes, files, "units", stacks)
    geometry = joined_geometry(parts)
    repeated = _repeated_points(parts, geometry, options, notes, files)
    builders = [Builder(part, timeline, conversions, options, notes) for part in parts]
    fields = _joined([builder.build() for builder in builders], notes)
    _check_obstacles(set(fields), notes, files, options)
    lacking = [name for name in ("geopotential", "temperature", "u", "v") if name not in fields]
    if lacking and notes.unused:
        notes.assume(
            f"No {', '.join(lacking)} was found on pressure levels. If among what is not used "
            f"({listed(notes.unused)}), set the option names."
        )
    forecast = AssembledForecast(geometry, timeline.moments, fields, repeated)
    if repeated or any(stack.repeated for stack in stacks):
        _read_last_fields(forecast)
    forecast.has_start = timeline.has_start
    forecast.derived = frozenset(name for b in builders for name in b.derived if name in fields)
    return forecast


def _repeated_points(
    parts: list[GridPart], geometry: Geometry, options: ReadOptions, notes: Notes, files: str
) -> repeated_points.RepeatedPoints | None:
    """The repeated points that the grid keeps. Dropped columns are set on each stack."""
    if options.repeated_points == "first":
        notes.assume("Of points at the same place only the first is read, as the options say.")
        return None
    for part in (part for part in parts if part.geometry.form == "regular"):
        larger = [m for m in part.selections if m and math.prod(m.shape) > part.geometry.size]
        dropped = {mesh: repeated_points.in_dropped_columns(mesh) for mesh in larger}
        for stack in part.stacks:
            stack.repeated = dropped.get(stack.mesh) if stack.mesh else None
    return repeated_points.among_points(geometry, files)


def _read_last_fields(forecast: Forecast) -> None:
    """Reads one field of each variable, so that differing repeated points are refused early."""
    for name, levels in forecast.variables.items():
        forecast.read(name, forecast.moments[-1], levels[0] if levels else None)


def _on_timeline(stacks: list[Stack], timeline: TimeIndex, notes: Notes) -> list[Stack]:
    kept = [s for s in stacks if s.quantity in STATIC or (timeline.numbers(s) >= 0).any()]
    held = {stack.quantity for stack in kept}
    if lost := [f"'{stack.name}'" for stack in stacks if stack.quantity not in held]:
        notes.assume(f"Left out, as it shares no time with the rest: {listed(lost)}.")
    return kept


def _joined(parts: list[dict[str, Fields]], notes: Notes) -> dict[str, Fields]:
    fields = parts[0]
    if len(parts) > 1:
        shared = [name for name in fields if all(name in part for part in parts)]
        fields = {name: Joined([part[name] for part in parts]) for name in shared}
        if partial := [
            name
            for part in parts
            for name in part
            if name not in fields or part[name].levels != fields[name].levels
        ]:
            notes.assume(f"What only one part of the grid holds is left out: of {listed(partial)}.")
    return {name: source for name, source in fields.items() if source.present.any()}


def _check_channel_options(options: ReadOptions, notes: Notes, files: str) -> None:
    if options.channels and "channels" not in notes.applied:
        raise InputError(
            f"{files}: the option channels has {len(options.channels)} names, but no array has as "
            "many channels. List one name for each."
        )
    if options.array and "array" not in notes.applied:
        raise InputError(
            f"{files}: the option array = {options.array!r} matches no array with named channels."
        )


def _check_options(
    options: ReadOptions, notes: Notes, files: str, option: str, stacks: list[Stack]
) -> None:
    for key, value in getattr(options, option).items():
        if f"{option}.{key}" not in notes.applied:
            held = listed([*(stack.name for stack in stacks), *notes.unused], 30)
            raise InputError(
                f"{files}: the option {option}.{key} = {value!r} matches nothing. "
                f"The variables are {held}."
            )
        if option == "names":
            notes.assume(f"'{value}' is {key}, as the options say.")


def _check_obstacles(held: set[str], notes: Notes, files: str, options: ReadOptions) -> None:
    """Refuses where the upper air, or everything, would otherwise be lost without a word."""
    families = {CANONICAL_OF.get(quantity, quantity) for quantity in held}
    for quantity, reason in notes.obstacles.items():
        if CANONICAL_OF.get(quantity, quantity) not in families:
            is_needed = quantity in ALOFT and quantity not in (*CONDENSATE, "wind_speed")
            may_be_upper_air = quantity == "channels" and held.isdisjoint(ALOFT)
            if is_needed or may_be_upper_air or not held:
                raise InputError(reason)
            notes.assume(f"Left out: {reason}")
    if not held:
        found = f"only {listed(notes.unused, 12)}" if notes.unused else "no fields"
        chosen = [name for name in ("levels_hpa", "period") if getattr(options, name)]
        cure = f"the option {' and '.join(chosen)}" if chosen else "their levels"
        lost = f" {notes.damage[0].message}" if notes.damage else ""
        raise InputError(
            f"{files}: holds no geopotential, temperature, wind, humidity or surface variable that "
            f"was recognised; it has {found}.{lost} Check {cure}, or set the option names, as in "
            "names: {temperature: my_variable}. If one array holds several variables, list them "
            "in the option channels."
        )
