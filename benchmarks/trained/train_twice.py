"""Trains one network from one seed without and with the penalty, and rolls out both."""

import json
import sys
import time
from pathlib import Path

import numpy as np
import torch

import wxaudit
from benchmarks.trained.layout import LATITUDE, LEADS, LEVELS, LONGITUDE, MESH, as_dataset
from benchmarks.trained.train import GAP, Model

STARTS = 4  # forecasts, one after another, at the end of the simulation
VARIABLES = ("geopotential", "temperature", "u", "v")


def as_fields(state: torch.Tensor) -> dict[str, torch.Tensor]:
    return dict(zip(VARIABLES, state[:, :-1].split(len(LEVELS), dim=1), strict=True))


def main(folder: Path, name: str, seed: int, updates: int) -> None:
    simulation = np.load(folder / "simulation.npy")
    unseen = len(simulation) - STARTS * LEADS
    balances = wxaudit.Balances(*(MESH if name == "stretched" else (LATITUDE, LONGITUDE)), LEVELS)

    def penalty(forecast: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        return balances.penalty(as_fields(forecast), as_fields(target))

    out, seconds = folder / f"{name}-{seed}-{updates}", {}
    out.mkdir(exist_ok=True)
    Model(name, simulation[: unseen - GAP]).train(
        [0.5], penalty
    )  # so that loading code is not timed
    for loss, extra in (("without", None), ("with", penalty)):
        model, began = Model(name, simulation[: unseen - GAP], seed), time.process_time()
        model.train((np.arange(updates) + 0.5) / updates, extra)
        seconds[loss] = time.process_time() - began
        for first in range(unseen, len(simulation), LEADS):
            right = simulation[first : first + LEADS]
            for label, run in (
                (loss, model.forecast(right[0])),
                ("simulation", model.place(right)),
            ):
                as_dataset(run, first).to_netcdf(out / f"{label}_{first}.nc")
    (out / "seconds.json").write_text(json.dumps(seconds))
    print(out.name, seconds)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))
