"""Decides whether winds follow the grid's axes, and turns those that do to east and north."""

import threading
import uuid
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..core.arrays import Doubles, Field, Mask
from ..core.errors import InputError
from ..core.memory import Cache
from ..core.read_options import ReadOptions
from .fields import SINGLE, Fields, any_of, first_moments
from .frame_evidence import FrameFit, FrameTrial
from .grid_axes import leading_block, x_axis_angle
from .joining import GridPart
from .notes import Notes, listed
from .producers import bris
from .quantities import Meaning

NEGLIGIBLE_DEGREES = 1.0  # the largest angle between the frames at which no test is made
SMALL_DEGREES = 4.0  # the RMS angle below which an undecided test is no reason to refuse
UNBALANCED = 0.25  # a misfit that no choice of frame explains
TRIAL_HPA = 450
FRAMES = {"earth": "east and north", "grid": "relative to the grid (and turned to east and north)"}
_partner = Cache(1)


class _Rotation:
    """Turns both components at once and keeps the other for the read that usually follows."""

    def __init__(self, u: Fields, v: Fields, turn: tuple[Field, Field]) -> None:
        self.components, self._turn = (u, v), turn
        self._token = uuid.uuid4().hex

    def read(self, component: int, moment: int, level: float) -> Field:
        thread = threading.current_thread()
        if (kept := _partner.take(thread, (self._token, component, moment, level))) is not None:
            return np.asarray(kept)
        cosine, sine = self._turn
        pair = [source.read(moment, level) for source in self.components]
        u, v = (values[: cosine.size] for values in pair)
        with np.errstate(all="ignore"):
            across = u * sine
            u *= cosine
            u -= v * sine
            v *= cosine
            v += across
        _partner.keep(thread, (self._token, 1 - component, moment, level), pair[1 - component])
        return pair[component]


class Turned(Fields):
    """A wind component, rotated from the grid's axes to east and north on some levels."""

    def __init__(self, rotation: _Rotation, component: int, levels: Sequence[float]) -> None:
        self._rotation, self._component, self._turned = rotation, component, frozenset(levels)
        self.unturned, other = rotation.components[component], rotation.components[1 - component]
        self.levels = self.unturned.levels
        unturned = np.array([level not in self._turned for level in self.levels])
        self.present = self.unturned.present & (other.present_at(self.levels) | unturned)

    def read(self, moment: int, level: float) -> Field:
        if level not in self._turned:
            return self.unturned.read(moment, level)
        return self._rotation.read(self._component, moment, level)

    def precision(self, moment: int, level: float) -> float:
        return self.unturned.precision(moment, level)

    def known_gaps(self, moment: int, level: float) -> Mask | None:
        held = (source for source in self._rotation.components if source.has(moment, level))
        return any_of(source.known_gaps(moment, level) for source in held)


class WindFrames:
    """Settles the frame of each pair of wind components on one part of a grid."""

    def __init__(self, part: GridPart, options: ReadOptions, notes: Notes) -> None:
        self._part, self._options, self._notes = part, options, notes
        self._found_aloft: str | None = None

    @cached_property
    def _angle(self) -> Doubles | None:
        return x_axis_angle(self._part.geometry, self._part.mesh)

    @cached_property
    def _turn(self) -> tuple[Field, Field]:
        angle = np.asarray(self._angle, np.float32)
        return np.cos(angle), np.sin(angle)

    def settle(self, fields: dict[str, Fields], names: tuple[str, str], meaning: Meaning) -> None:
        """Replaces the pair in `fields` with east and north components."""
        held = [name for name in names if name in fields]
        given = self._options.wind_frame
        stated = meaning.frame if given == "auto" else given
        what = f"{'10 m winds' if names[0] == 'u10' else 'Winds'}{self._part.label}"
        if not held or stated == "earth" or not self._has_axes(what, stated):
            return
        if len(held) == 1:
            if (stated or meaning.likely_frame) == "grid":
                del fields[held[0]]
                self._notes.obstacles[held[0]] = (
                    f"{self._part.files}: {held[0]} follows the grid's axes, and cannot be turned "
                    "without the other component. Add it."
                )
            else:
                self._notes.assume(f"{what} have one component, taken as {FRAMES['earth']}.")
            return
        u, v = fields[names[0]], fields[names[1]]
        if stated:
            source = "the file says" if given == "auto" else "the options say"
            self._notes.assume(f"{what} are {FRAMES['grid']}, as {source}.")
            turned = list(u.levels)
        else:
            turned = self._inferred(fields.get("geopotential"), u, v, what, meaning.likely_frame)
        if turned:
            rotation = _Rotation(u, v, self._turn)
            for component, name in enumerate(names):
                fields[name] = Turned(rotation, component, turned)

    def _has_axes(self, what: str, stated: str | None) -> bool:
        """Whether the grid's axes are known, and differ enough from east and north to matter."""
        if self._angle is None:
            if self._part.geometry.form != "points":
                return False
            if self._options.wind_frame == "grid" and not self._part.label:
                raise InputError(
                    f"{self._part.files}: wind_frame is 'grid', but these points have no rows and "
                    "no projection. Set the option projection."
                )
            self._notes.assume(f"{what} are taken as east and north: the points have no axes.")
            return False
        if stated or np.degrees(np.abs(self._angle).max()) >= NEGLIGIBLE_DEGREES:
            return True
        self._notes.assume(
            f"{what} are taken as east and north; the grid's axes are within "
            f"{NEGLIGIBLE_DEGREES:g} degree of those."
        )
        return False

    def _inferred(
        self, height: Fields | None, u: Fields, v: Fields, what: str, likely: str | None
    ) -> list[float]:
        """The levels whose winds follow the grid."""
        if u.levels == (SINGLE,):
            # Friction and terrain turn the 10 m wind too unevenly for a test against pressure.
            reason = "like the winds aloft" if self._found_aloft else "untested"
            frame = self._take(what, self._found_aloft or likely or "earth", reason)
            return [SINGLE] if frame == "grid" else []
        is_bris = self._part.producer == bris.PRODUCER.name
        usual = [level for level in u.levels if level in bris.TURNED_LEVELS or not is_bris]
        usual = usual or list(u.levels)
        odd = [level for level in u.levels if level not in usual]
        if is_bris and likely == "grid":
            likely = None  # true of recent releases only, which is too little to judge balance on
        self._found_aloft = self._decide(height, u, v, usual, what, likely)
        if self._found_aloft == "earth":
            return []
        what = f"{what} at {listed(f'{level:g}' for level in odd)} hPa"
        is_turned = odd and self._decide(height, u, v, odd, what, "earth") == "grid"
        return usual + odd if is_turned else usual

    def _take(self, what: str, frame: str, reason: str) -> str:
        self._notes.assume(
            f"{what} have no recorded frame, and are read as {FRAMES[frame]}, {reason}. "
            "The option wind_frame overrules this."
        )
        return frame

    def _decide(
        self,
        height: Fields | None,
        u: Fields,
        v: Fields,
        levels: list[float],
        what: str,
        likely: str | None,
    ) -> str:
        evidence = self._evidence(height, u, v, levels) if height else None
        if evidence and evidence.is_decisive:
            better, worse = sorted(evidence[:2])
            reason = f"which fits the height gradient better (misfit {better:.1%}, not {worse:.1%})"
            return self._take(what, evidence.better, reason)
        if likely:
            return self._take(what, likely, "going by labels that the data could not confirm")
        if self._angle is not None and np.degrees(np.mean(self._angle**2) ** 0.5) < SMALL_DEGREES:
            return self._take(what, "earth", "as the two frames differ too little to tell apart")
        if evidence and min(evidence[:2]) > UNBALANCED:
            return self._take(what, evidence.better, "though they fit the heights in neither frame")
        if height and not evidence:
            return self._take(what, "earth", "as the fields are empty and cannot be tested")
        cause = "both fit the heights about as well" if evidence else "there is no geopotential"
        raise InputError(
            f"{self._part.files}: the winds may point east and north or along the grid's axes, "
            f"and the data cannot decide: {cause}. Set the option wind_frame to earth or grid."
        )

    def _evidence(
        self, height: Fields, u: Fields, v: Fields, levels: list[float]
    ) -> FrameFit | None:
        shape = leading_block(self._part.geometry)
        if shape is None or min(shape) < 3 or self._angle is None:
            return None
        trial = FrameTrial(self._part.geometry, shape, self._angle)
        shared = [level for level in levels if level in height.levels and level in v.levels]
        for level in sorted(shared, key=lambda level: abs(level - TRIAL_HPA))[:3]:
            for moment in first_moments(height, u, v, level=level):
                if trial.add(*(source.read(moment, level) for source in (height, u, v))):
                    break
        return trial.evidence()
