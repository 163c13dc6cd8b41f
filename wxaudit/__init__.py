"""Is this weather forecast physically possible, and where does it stop being so?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wxaudit.client import Client as Client
    from wxaudit.connection import ServiceError as ServiceError
    from wxaudit.local import audit as audit
    from wxaudit.local import calibrate as calibrate
    from wxaudit.local import compare as compare
    from wxaudit.local import repair as repair
    from wxaudit.local import residuals as residuals
    from wxaudit.physics.core.errors import InputError as InputError
    from wxaudit.physics.training.balances import Balances as Balances
    from wxaudit.report import Report as Report

# Imported on first use, so that the command line starts at once.
_HOMES = {
    "Balances": "wxaudit.physics.training.balances",
    "Client": "wxaudit.client",
    "InputError": "wxaudit.physics.core.errors",
    "Report": "wxaudit.report",
    "ServiceError": "wxaudit.connection",
    **dict.fromkeys(("audit", "calibrate", "compare", "repair", "residuals"), "wxaudit.local"),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'wxaudit' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
