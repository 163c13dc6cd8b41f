"""`wxaudit demo`: the real service audits two synthetic forecasts of one storm."""

import os
import subprocess
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from wxaudit.client import Client
from wxaudit.physics.core.constants import GRAVITY
from wxaudit.physics.report.destinations import check_outputs
from wxaudit.report import Report
from wxaudit.terminal import PIPE_WIDTH, STYLES, print_report, progress_bar

STOP_SECONDS = 30
LEVEL = 500
# So that the charts by lead and by scale show the fine zone by itself.
OPTIONS = {"cross": [["zone", "lead"], ["zone", "band"]]}
INTRODUCTION = """\
Two synthetic forecasts of one North Sea storm, on a global grid stretched to 10 km. They come \
from an analytic atmosphere, not from any model. One is sound. The other has a little grid-scale \
noise in its geopotential, and is audited with the sound one as its reference."""


@contextmanager
def _service(folder: Path) -> Iterator[subprocess.Popen[str]]:
    """With none of the user's settings, which may name a real database."""
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.upper().startswith("WXAUDIT_") or name == "WXAUDIT_CACHE_DIR"
    }
    # The service stops when this pipe closes, however the demo ends.
    watched, held = os.pipe()
    environment |= {
        "WXAUDIT_LOG_LEVEL": "error",
        "WXAUDIT_AUDIT_NICENESS": "0",
        "WXAUDIT_PARENT_PIPE": str(watched),
    }
    command = [sys.executable, "-P", "-m", "wxaudit", "serve", "--port", "0", "--data-dir", folder]
    with subprocess.Popen(
        list(map(str, command)),
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        pass_fds=[watched],
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(STOP_SECONDS)
            process.kill()
            os.close(watched)
            os.close(held)


def _address(service: subprocess.Popen[str]) -> str:
    announcement = service.stdout.readline() if service.stdout else ""
    if "http://" not in announcement:
        raise RuntimeError("the service did not start; the cause is above")
    return announcement.split()[-1]


def _comparison(reports: dict[str, Report]) -> Table:
    table = Table(box=None, pad_edge=False, padding=(0, 2))
    table.add_column("Forecast")
    table.add_column(f"RMSE of {LEVEL} hPa height", justify="right")
    table.add_column("Verdict")
    table.add_column("Findings")
    for name, report in reports.items():
        scores = {(s.variable, s.level_hpa, s.lead_hours): s.rmse for s in report.skill}
        table.add_row(
            name,
            f"{scores['geopotential', LEVEL, None] / GRAVITY:.2f} m",
            Text(report.verdict, STYLES[report.verdict]),
            ", ".join(dict.fromkeys(finding.kind for finding in report.findings)) or "none",
        )
    return table


def main(args: Namespace) -> int:
    """Runs `wxaudit demo`, and returns its exit status."""
    check_outputs([], {"--html": args.html})
    console = Console(highlight=False, width=None if sys.stdout.isatty() else PIPE_WIDTH)
    console.print(INTRODUCTION, end="\n\n")
    with (
        tempfile.TemporaryDirectory(prefix="wxaudit-demo-") as folder,
        _service(Path(folder) / "service") as service,
    ):
        from wxaudit.physics.synthetic.demo import write_demo  # loads while the service starts

        files = write_demo(Path(folder))
        url = _address(service)
        console.print(f"Uploading them and the truth to the service at {url}\n")
        with Client(url, patience=STOP_SECONDS) as client, progress_bar() as progress:
            truth, sound, noisy = (client.upload(path, progress) for path in files)
            audits = {
                "sound": client.start(sound, truth=truth, model="synthetic-sound"),
                "noisy": client.start(
                    noisy, sound, truth, options=OPTIONS, model="synthetic-noisy"
                ),
            }
            for id in reversed(audits.values()):
                client.wait(id, progress=progress)
            reports = {name: client.report(id) for name, id in audits.items()}
            if args.html:
                client.download(audits["noisy"], "report.html", args.html)
        console.print("The noisy forecast", style="bold")
        print_report(reports["noisy"])
        console.print("\nWhat RMSE sees, and what the audit sees", style="bold")
        console.print(_comparison(reports))
        if args.html:
            print(f"\nThe noisy forecast's page, with maps, is in {args.html}")
        if not args.keep:
            print("\nAdd --keep to explore the dashboard and the maps in a browser.")
            return 0
        with suppress(KeyboardInterrupt):
            print(f"\nThe dashboard is at {url}/ until you press Ctrl-C.", flush=True)
            if service.wait():
                raise RuntimeError("the service stopped; the cause is above")
    return 0
