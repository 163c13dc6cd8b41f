"""Keeps working the imports that begin `physics`, `app` or `workers`.

The installed package owns the one name `wxaudit`. These are served only where nobody else can mean
them: in a clone, and inside a check or regime that a user added to the package.
"""

import builtins
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

PACKAGES = ("app", "physics", "workers")
MOVED = {
    "arrays": "core.arrays",
    "audit.cf": "report.cf",
    "audit.fields": "report.fields",
    "audit.outputs": "report.outputs",
    "catalogue": "report.catalogue",
    "checks.balance": "checks.shared.balance",
    "checks.dry_mass": "checks.budgets.dry_mass",
    "checks.energy": "checks.budgets.energy",
    "checks.ensemble_spread": "checks.ensembles.ensemble_spread",
    "checks.limits": "checks.shared.limits",
    "checks.perturbation_growth": "checks.ensembles.perturbation_growth",
    "checks.spectra": "checks.spectra.check",
    "checks.water": "checks.budgets.water",
    "climatology": "features.climatology",
    "compiled": "core.compiled",
    "constants": "core.constants",
    "diagnostics.columns": "checks.budgets.columns",
    "diagnostics.drift": "checks.budgets.drift",
    "diagnostics.growth": "checks.ensembles.growth",
    "diagnostics.members": "checks.ensembles.members",
    "diagnostics.reliability": "checks.ensembles.reliability",
    "diagnostics.spectral": "checks.spectra",
    "diagnostics.spectral.rows": "grids.walking",
    "diagnostics.tables": "checks.shared.tables",
    "diagnostics.tendencies": "checks.shared.tendencies",
    "errors": "core.errors",
    "grids.geometry": "core.geometry",
    "grids.sphere": "core.sphere",
    "history": "report.history",
    "options": "core.options",
    "options_file": "core.options_file",
    "page": "report.page",
    "page.plates": "report.page.atlas",
    "pointwise": "core.pointwise",
    "read_options": "core.read_options",
    "regimes.custom_condition": "core.custom_regimes",
    "regimes.custom_places": "core.places",
    "regimes.days": "features.days",
    "regimes.levels": "features.levels",
    "registry": "core.registry",
    "report.model": "core.report",
    "report.words": "core.words",
    "shapes": "features.shapes",
    "shapes.memory": "core.memory",
    "snapshot": "snapshot.snapshot",
    "storms": "features.storms",
    "storms.events": "audit.events",
    "storms.track": "snapshot.tracks",
    "strict": "core.strict",
    "timeline": "snapshot.timeline",
    "variables": "core.variables",
    "verdict.broken": "audit.broken",
    "verdict.health": "snapshot.health",
    "verdict.intervention": "audit.intervention",
    "verdict.missed": "audit.missed",
}
"""Within `physics`. A folder takes its files along."""


def present_name(old: str) -> str:
    top, *parts = old.split(".")
    for length in range(len(parts) * (top == "physics"), 0, -1):
        if moved := MOVED.get(".".join(parts[:length])):
            return ".".join(["wxaudit", top, moved, *parts[length:]])
    return f"wxaudit.{old}"


class _Alias(ModuleType):
    """Answers with the module that now has the code."""

    def __getattr__(self, name: str) -> Any:
        child = f"{self.__name__}.{name}"
        if present_name(child) != f"{present_name(self.__name__)}.{name}":
            return _Alias(child)
        home = import_module(present_name(self.__name__))
        return getattr(builtins.__import__(home.__name__, fromlist=[name]), name)


class _Finder(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        served = isinstance(sys.modules.get(name.partition(".")[0]), _Alias)
        return ModuleSpec(name, self, is_package=True) if served else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Alias(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """An alias has no code of its own."""


def serve(package: str) -> None:
    """For a folder of a clone that was imported by its bare name."""
    alias = sys.modules[package] = _Alias(package)
    alias.__path__ = []
    if not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Finder())


def import_by_old_name(
    name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0
) -> Any:
    """An `__import__` for one module, which leaves `sys.modules` to the user's own `physics`."""
    if level or (top := name.partition(".")[0]) not in PACKAGES:
        return builtins.__import__(name, globals, locals, fromlist, level)
    return _Alias(name if fromlist else top)
