"""Looks for regimes as an audit does, without running any check."""

import numpy as np

from wxaudit.physics.audit.events import Storms, describe_events
from wxaudit.physics.core.options import parse_options
from wxaudit.physics.features.storms.centres import find_centres
from wxaudit.physics.regimes.custom import chosen_regimes
from wxaudit.physics.snapshot.snapshot import Dataset, Snapshot
from wxaudit.physics.snapshot.tracks import link


class Search:
    def __init__(self, forecast, **options):
        self.dataset = Dataset(forecast, parse_options(options))
        self.options, self.grid = self.dataset.options, self.dataset.grid
        self.moments = forecast.moments
        self._tracks = None

    @property
    def tracks(self):
        if self._tracks is None:
            found = {m: find_centres(Snapshot(self.dataset, m)) for m in self.moments}
            fastest = self.options.thresholds_of("cyclone").fastest_track_kmh
            self._tracks = link(self.dataset.timeline.runs, found, fastest)
        return self._tracks

    def definition(self, name):
        regime = chosen_regimes(self.options)[name]
        return regime.define(self.dataset, self.options.thresholds_of(name))

    def mask(self, name, index=-1):
        self.definition(name)
        regime = chosen_regimes(self.options)[name]
        with np.errstate(all="ignore"):
            tracks = self.tracks if regime.uses_storms else ()
            snapshot = Snapshot(self.dataset, self.moments[index], tracks)
            return regime.mask(snapshot, self.options.thresholds_of(name))

    def area(self, name, index=-1):
        """In square kilometres."""
        return float(self.grid.area[self.mask(name, index)].sum(dtype=np.float64)) / 1e6

    def holds(self, name, lat, lon, index=-1):
        """At the grid point nearest to a place."""
        near, apart = self.grid.within(lat, lon, 2 * float(self.grid.spacing.max()))
        return bool(self.mask(name, index)[near[apart.argmin()]])

    def storms(self, residuals=None):
        return Storms(self.dataset, self.tracks, residuals or {})

    def events(self, reference=None):
        return describe_events(self.storms(), reference and reference.storms())
