"""Shortens the first audit: while it compiles its first kernels, a helper compiles later ones.

The helper is this module, run on the second core. The two meet in the cache of kernels.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

from wxaudit.physics.core.compile_notice import notice_of_compiling
from wxaudit.physics.core.process import tune_for_audits

if TYPE_CHECKING:
    from wxaudit.report import Report

# An audit begins with the kernels of storms and regimes. These checks need none of those.
LATER_CHECKS = ("noise", "patterns", "outliers", "lapse_rate")


@contextmanager
def compiling_with_help(workers: int | None) -> Iterator[None]:
    """If an audit within has to compile, says so, and starts the helper if a core is free."""
    with ExitStack() as stack:

        def start_helper() -> None:
            from dask.system import CPU_COUNT

            if min(workers or CPU_COUNT, CPU_COUNT) < 2:
                return
            with suppress(OSError):  # it only saves time
                scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="wxaudit-"))
                settings = {"TMPDIR": scratch, "PYTHONPATH": os.pathsep.join(sys.path)}
                helper = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__],
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    env=os.environ | settings,
                )
                stack.callback(helper.wait)
                stack.callback(helper.kill)

        with notice_of_compiling(start_helper):
            yield


def audit_for_later_kernels() -> "Report":
    """Audits a small synthetic forecast, with only the `LATER_CHECKS`."""
    from wxaudit.local import audit
    from wxaudit.physics.synthetic.atmosphere import Atmosphere
    from wxaudit.physics.synthetic.forecasts import SampledForecast
    from wxaudit.physics.synthetic.geometries import regional
    from wxaudit.physics.synthetic.waves import Weather

    box = regional(1, south=35, north=65, west=-20, east=10)
    forecast = SampledForecast(Atmosphere((Weather(0),)), box, leads=(0,))
    return audit(forecast, options={"checks": LATER_CHECKS, "regimes": []}, workers=1)


if __name__ == "__main__":
    tune_for_audits()
    audit_for_later_kernels()
