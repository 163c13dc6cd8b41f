"""python -m benchmarks.drill --setting embedded|scaled [--only PART...]"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.drill import containment, ensemble, kills, load, surface
from benchmarks.drill.stage import Stage

PARTS = {
    "kills": kills.random_kills,
    "crash": containment.crash_and_overrun,
    "disk": containment.full_disk,
    "upload": load.interrupted_upload,
    "latency": load.status_latency,
    "surface": surface.fuzz_and_teams,
    "cluster": surface.cluster_agreement,
    "resume": ensemble.killed_halfway,
    "spread": ensemble.spread_over_a_cluster,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--setting", choices=["embedded", "scaled"], required=True)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--audits", type=int, default=200)
    parser.add_argument("--upload-gb", type=float, default=5)
    parser.add_argument("--examples", type=int, default=50, help="for each route, in Schemathesis")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    missed = []
    for name in arguments.only:
        with tempfile.TemporaryDirectory(prefix="wxaudit-drill-") as folder:
            holds, figures = PARTS[name](Stage(arguments, Path(folder)))
        line = {"part": name, "holds": holds, **figures, "load": round(os.getloadavg()[0], 1)}
        print(json.dumps(line), flush=True)
        if not holds:
            missed.append(name)
    sys.exit(f"Missed: {', '.join(missed)}" if missed else 0)


main()
