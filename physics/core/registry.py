"""Finds the checks and regimes, so that adding one is adding a file."""

import builtins
import re
import sys
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from pkgutil import walk_packages
from types import ModuleType
from typing import Any, Literal

from wxaudit.old_names import import_by_old_name

OLD_IMPORT = re.compile(rb"^\s*(from|import) physics\b", re.MULTILINE)


@dataclass(frozen=True)
class Entry:
    name: str
    rank: int
    """Its place in lists."""


@cache
def declared(folder: Literal["checks", "regimes"]) -> dict[str, Any]:
    """Every module-level entry in the folder, by name, in order of rank."""
    package = import_module(f"wxaudit.physics.{folder}")
    kind = import_module(f"{package.__name__}.contract").__dict__[folder[:-1].title()]
    modules = [
        _load(found.name) for found in walk_packages(package.__path__, f"{package.__name__}.")
    ]
    entries = [
        value for module in modules for value in vars(module).values() if isinstance(value, kind)
    ]
    return {entry.name: entry for entry in sorted(entries, key=lambda entry: entry.rank)}


def _load(name: str) -> ModuleType:
    spec = None if name in sys.modules else find_spec(name)
    if not (spec and spec.loader and OLD_IMPORT.search(Path(spec.origin or "").read_bytes())):
        return import_module(name)
    module = sys.modules[name] = module_from_spec(spec)
    vars(module)["__builtins__"] = vars(builtins) | {"__import__": import_by_old_name}
    spec.loader.exec_module(module)
    return module
