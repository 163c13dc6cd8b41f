"""Runs the steps that need PyTorch or Dinosaur, in a virtual environment inside the folder."""

import subprocess
import sys
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[2]


@cache
def _python(folder: Path) -> Path:
    python, needs = folder / "venv" / "bin" / "python", Path(__file__).with_name("requirements.txt")
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    subprocess.run([python, "-m", "pip", "install", "-q", "-r", needs, "-e", ROOT], check=True)
    return python


def run(folder: Path, module: str, *arguments: object) -> None:
    command = [_python(folder), "-m", f"benchmarks.trained.{module}", folder, *map(str, arguments)]
    subprocess.run(command, cwd=ROOT, check=True)


def simulate(folder: Path, minutes: float = 4) -> None:
    if not (folder / "simulation.npy").exists():
        run(folder, "simulate", minutes)
