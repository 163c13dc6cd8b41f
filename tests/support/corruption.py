"""Opens seeded corruptions of a file, in a process of its own since a library could crash.

Usage: python -m tests.support.corruption COUNT PATH...
Prints each case before trying it. Any exception but InputError ends the process.
"""

import faulthandler
import random
import sys
import tempfile
from pathlib import Path

from wxaudit.physics.core.errors import InputError
from wxaudit.physics.forecast.opening import open_forecast

HANG_SECONDS = 60
LANDMARKS = (b"GRIB", b"GCOL", b"OHDR", b"TREE", b"FHDB", b"BTLF", b"FADB", b"PK")


def corrupted(content, rng):
    if rng.random() < 0.15:
        return content[: rng.randrange(len(content))]
    changed = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 5])):
        header = max(content.find(rng.choice(LANDMARKS), rng.randrange(len(content))), 0)
        at = min(header + rng.randrange(rng.choice([64, 260, 260, 1500])), len(content) - 1)
        at = at if header or len(content) > 1500 else rng.randrange(len(content))
        changed[at] = rng.choice([0, 255, rng.randrange(256), changed[at] ^ 1 << rng.randrange(8)])
    return changed


def read_all(path):
    with tempfile.TemporaryDirectory() as scratch:
        try:
            forecast = open_forecast([path], scratch=Path(scratch))
            for moment in forecast.moments[:4]:
                for name, levels in forecast.variables.items():
                    for level in levels[:4] or [None]:
                        assert forecast.read(name, moment, level).shape == (forecast.geometry.size,)
                        forecast.precision(name, moment, level)
        except InputError as error:
            assert path.name in str(error), error  # noqa: PT017
            return "refused"
    return "read"


def try_case(path, seed):
    rng = random.Random(f"{path.name} {seed}")
    target = rng.choice(sorted(p for p in path.rglob("*") if p.is_file()) or [path])
    content = target.read_bytes()
    print(path.name, seed, end=" ", flush=True)
    faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
    target.write_bytes(corrupted(content, rng))
    try:
        print(read_all(path), flush=True)
    finally:
        target.write_bytes(content)


if __name__ == "__main__":
    for name in sys.argv[2:]:
        for seed in range(int(sys.argv[1])):
            try_case(Path(name), seed)
