"""The pictures that a forecaster would show: each storm, and each field beside the reference's."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

import numpy as np

from ...audit.scene import field_lookup
from ...core.report import Event, RadialProfile, TrackPoint
from . import wording
from .atlas import MapFigure, MapMaker
from .drawing import BLUE, MUTED
from .plotting import Chart, PlotAxis, Series, plot
from .projection import MapProjection
from .subjects import derived_of, variable_of

STORM_VIEW = 2400e3  # m across
STYLES = (("Forecast", BLUE, "solid"), ("Reference", MUTED, "dashed"))
ALONG_THE_TRACK = {
    "pressure_hpa": PlotAxis("central pressure", "hPa"),
    "depth_hpa": PlotAxis("depth", "hPa", from_zero=True),
    "peak_wind_ms": PlotAxis("peak wind", "m/s", from_zero=True),
}
BY_RADIUS = {
    "wind_ms": PlotAxis("mean wind speed", "m/s", from_zero=True),
    "pressure_rise_hpa": PlotAxis("pressure above the centre's", "hPa", from_zero=True),
}


def storm_charts(event: Event) -> Iterator[Chart | None]:
    """Charts of a storm's strength by lead, and of its wind and pressure by radius."""
    match, start = event.reference, event.start or event.track[0].time
    tracks: Sequence[Sequence[TrackPoint]] = [event.track, *([match.track] if match else ())]
    profiles: Sequence[RadialProfile | None] = [event.profile, match.profile if match else None]

    def lead(time: datetime) -> float:
        return (time - start).total_seconds() / 3600

    omitted = "depth_hpa" if event.min_pressure_hpa else "pressure_hpa"
    for name, axis in ALONG_THE_TRACK.items() if event.track[1:] else ():
        series = [
            Series(
                label,
                [lead(p.time) for p in track],
                [getattr(p, name) for p in track],
                colour,
                shape,
            )
            for track, (label, colour, shape) in zip(tracks, STYLES, strict=False)
        ]
        if name != omitted:
            yield plot(
                wording.sentence(axis.name),
                "By lead time",
                series,
                PlotAxis("lead time", "h"),
                axis,
            )
    for name, axis in BY_RADIUS.items():
        series = [
            Series(label, profile.radius_km, getattr(profile, name), colour, shape)
            for profile, (label, colour, shape) in zip(profiles, STYLES, strict=True)
            if profile
        ]
        radius = PlotAxis("radius", "km", from_zero=True)
        yield plot(wording.sentence(axis.name), "By radius, when deepest", series, radius, axis)


class Gallery(MapMaker):
    """Draws maps of storms and of fields beside the reference's, as well as those of findings."""

    def storm(self, event: Event) -> Iterator[MapFigure]:
        """A map of a storm's wind, isobars and track, centred on it when it is deepest."""
        point = event.deepest
        moments = self.outcome.plan.forecast.timeline.valid_at(point.time.replace(tzinfo=None))
        start = event.start and event.start.replace(tzinfo=None)
        moment = max(moments, key=lambda m: (m.member == event.member, m.start == start))
        scene = self._scene(moment)
        wind = "wind_speed_10m" if scene.forecast.has("u10", "v10") else "wind_speed"
        subject = derived_of(scene, wind, 850) or variable_of(scene, ["mslp", "geopotential"], 1000)
        if subject:
            view = MapProjection.around(point.lat, point.lon, STORM_VIEW)
            yield self._map(subject, "around the storm", view, ["gale"])

    def beside_the_reference(self, variable: str, level: float | None) -> Iterator[MapFigure]:
        """Maps of a field, the reference's and their difference at the last shared time.

        Both fields are shown less the reference's mean, so that all three fit one scale.
        """
        plan = self.outcome.plan
        shared = [
            moment for moment in plan.forecast.forecast.moments if plan.reference_moment(moment)
        ]
        subject = variable_of(self._scene(shared[-1]), [variable], level) if shared else None
        if subject is None or len(subject.fields) < 2:
            return
        (ours, (forecast_field,)), (theirs, (reference_field,)) = subject.fields
        on_our_grid = field_lookup(theirs, ours.grid)(variable, subject.level)
        assert on_our_grid is not None
        mean = np.float32(np.nanmean(on_our_grid))
        fields = [
            (ours, (forecast_field - mean,)),
            (theirs, (reference_field - mean,)),
            (ours, (forecast_field - on_our_grid,)),
        ]
        meaning = f"Less the reference's mean, {wording.number(float(mean))}. "
        anomalies = replace(subject, fields=list(fields), is_plain=False, meaning=meaning)
        yield self._map(anomalies, *self._views(None)[-1], [])
