"""Which fields the findings blame, and the change to each."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..audit.running import Outcome
from ..audit.scene import Scene, field_lookup
from ..core.arrays import Field, Mask
from ..core.report import Finding
from ..forecast.model import Moment
from ..forecast.tracing import Piece, pieces
from .copies import Copy, copy_containing
from .filtering import correction, meshes

FILTERED_KINDS = ("noise", "artefact")
STEEP_SPECTRA = ("geopotential", "mslp")
SAME_SPACING_RATIO = 1.1
NEVER_NEGATIVE = ("specific_humidity", "cloud_water", "cloud_ice")


class Target(NamedTuple):
    """One field to filter, at the times at which the audit saw the fault in it."""

    variable: str
    level: float | None
    finding: Finding
    seen_at: tuple[frozenset[object], ...]
    """Its leads, starts and members. An axis is empty if the fault shows only when pooled."""

    def includes(self, moment: Moment) -> bool:
        """Whether the fault was seen at this moment."""
        when = moment.lead_hours, moment.start, moment.member
        return all(not seen or now in seen for now, seen in zip(when, self.seen_at, strict=True))


def targets(outcome: Outcome) -> Iterator[Target]:
    """The fields that the noise and artefact findings blame."""
    held = outcome.plan.forecast.forecast.variables
    for finding, variable, addresses in outcome.blamed:
        if finding.kind not in FILTERED_KINDS or variable not in held:
            continue
        named = {level for address in addresses for level in (address.level, address.top)}
        levels: Sequence[float | None] = [p for p in held[variable] if p in named]
        seen_at = tuple(
            frozenset(axis) - {None} for axis in zip(*(a.when for a in addresses), strict=True)
        )
        for level in levels or held[variable] or [None]:
            yield Target(variable, level, finding, seen_at)


def _places(scene: Scene, findings: Sequence[Finding]) -> list[Mask]:
    """The blamed points of each mesh, apart since each mesh has its own scales."""
    snapshot, places = scene.forecast, []
    for name, mesh in meshes(snapshot.grid).items():
        blamed = np.zeros(mesh.size, bool)
        for finding in findings:
            if not finding.zones or not {name, "all", "seam"}.isdisjoint(finding.zones):
                for regime in finding.regimes or ["all"]:
                    blamed |= mesh & snapshot.regimes.get(regime, True)
        places += [blamed] * bool(blamed.any())
    return places


def _sound_field(outcome: Outcome, scene: Scene, target: Target) -> Field | None:
    """The reference's field if it has the same scales, or else that of a sound start."""
    snapshot, forecast = scene.forecast, scene.forecast.forecast
    variable, level, finding, _ = target
    other = scene.reference
    if other and other.forecast.has(variable, other.moment, level):
        if other.grid is snapshot.grid:  # with its values under the ground, as ours has
            return other.forecast.read(variable, other.moment, level)
        if min(other.grid.zone_spacing) < min(snapshot.grid.zone_spacing) / SAME_SPACING_RATIO:
            return field_lookup(other, snapshot.grid)(variable, level)
    start = snapshot.dataset.timeline.run(snapshot.moment)[0]
    was_sound = (finding.first_lead_hours or start.lead_hours) > start.lead_hours
    return (
        forecast.read(variable, start, level)
        if was_sound and forecast.has(variable, start, level)
        else None
    )


def _is_editable(copies: Mapping[str, Copy], piece: Piece) -> bool:
    found = copy_containing(copies, piece.origin.file).array(piece.origin.name)
    return found is not None and len(found[0].shape) == len(piece.index)


@np.errstate(all="ignore")
def filter_fields(
    outcome: Outcome, blamed: Sequence[Target], copies: Mapping[str, Copy], kept: float
) -> tuple[set[tuple[str, float | None]], set[str]]:
    """Filters the blamed fields in the copies.

    Returns the fields that changed, and the variables that the files do not hold as such.
    """
    forecast, changed, computed = outcome.plan.forecast.forecast, set(), set()
    for moment in forecast.moments:
        now = [target for target in blamed if target.includes(moment)]
        scene = outcome.scene(moment) if now else None
        for variable, level in dict.fromkeys(target[:2] for target in now):
            if scene is None or not forecast.has(variable, moment, level):
                continue
            stored = pieces(forecast, variable, moment, level) or []
            if not stored or not all(_is_editable(copies, piece) for piece in stored):
                computed.add(variable)
                continue
            own = [target for target in now if target[:2] == (variable, level)]
            parts = [piece.read() for piece in stored]
            field = np.concatenate(parts)
            change = correction(
                scene.forecast.grid,
                field,
                _places(scene, [target.finding for target in own]),
                # As the audit measures: above the ground, and clear of the rim.
                np.isfinite(
                    scene.forecast.grid.without_grid_band(scene.forecast.field(variable, level))
                ),
                _sound_field(outcome, scene, own[0]),
                is_shallow=variable not in STEEP_SPECTRA,
                kept=kept,
            )
            if variable in NEVER_NEGATIVE:
                change = np.fmax(change, -np.maximum(field, 0))
            ends = np.cumsum([part.size for part in parts])[:-1]
            for piece, part in zip(stored, np.split(change, ends), strict=True):
                home = copy_containing(copies, piece.origin.file)
                home.add(piece.origin.name, piece.index, piece.as_stored(part))
            changed.add((variable, level))
    return changed, computed
