"""Imported once by a worker's fork server, so that no audit pays for the libraries.

It must open no forecast and start no thread: every job begins as a copy of this process.
"""

import gc
import signal
from importlib import import_module

MODULES = (
    "wxaudit.workers.job",
    "wxaudit.physics.audit.describing",
    "wxaudit.physics.audit.running",
    "wxaudit.physics.forecast.opening",
    "wxaudit.physics.formats.hdf5",
    "wxaudit.physics.report.catalogue",
    "wxaudit.physics.report.explorer.drawing",
    "wxaudit.physics.report.outputs",
    "wxaudit.physics.report.page.document",
    "dask.threaded",
    "scipy.linalg",
    "scipy.sparse",
    "scipy.spatial",
    "scipy.special",
)

signal.signal(signal.SIGINT, signal.SIG_IGN)  # for a server that is started a second time
gc.disable()
for name in MODULES:
    import_module(name)
for folder in ("checks", "regimes"):
    import_module("wxaudit.physics.core.registry").declared(folder)
# Numba otherwise builds its tables of types at each process's first kernel.
import_module("numba.core.registry").cpu_target.target_context.refresh()
# Frozen objects are not written to by the collector, so their pages stay shared.
gc.freeze()
gc.enable()
