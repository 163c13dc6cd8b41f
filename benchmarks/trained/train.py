"""Trains one network on squared error over one step, and rolls it out on days it has not seen."""

import json
import sys
import time
from pathlib import Path

import numpy as np
import torch

from benchmarks.trained.layout import (
    CHANNELS,
    LATITUDE,
    LEADS,
    LONGITUDE,
    as_dataset,
    on_the_mesh,
)
from benchmarks.trained.networks import NETWORKS

LEARNING_RATE, WARM_UP = 3e-3, 0.03
GAP = 8  # steps between the last of training and the start of the forecast
MIRROR = np.array([-1 if name == "v" else 1 for name, _ in CHANNELS], "f4")[:, None, None]


def sample(days: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Two steps in a row. This planet is alike at every longitude and in both hemispheres."""
    first = random.integers(len(days) - 1)
    pair = np.roll(days[first : first + 2], random.integers(LONGITUDE.size), axis=-1)
    return pair[:, :, ::-1] * MIRROR if random.random() < 0.5 else pair


def main(folder: Path, name: str, minutes: float) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    simulation, random = np.load(folder / "simulation.npy"), np.random.default_rng(0)
    days, run = simulation[: -LEADS - GAP], simulation[-LEADS:]
    place = on_the_mesh if name == "stretched" else np.ascontiguousarray
    area = torch.tensor(place(np.cos(np.radians(LATITUDE))[:, None] + 0 * run[0, 0])).float()
    some = days[::4].astype(float)
    mean, spread, change = (
        torch.tensor(statistic((0, 2, 3))).float().view(-1, *[1] * area.ndim)
        for statistic in (some.mean, some.std, (days[1::4] - days[:-1:4]).std)
    )
    network = NETWORKS[name]()
    optimiser = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.98))
    began, losses = time.process_time(), []
    while (done := (time.process_time() - began) / (60 * minutes)) < 1:
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(done / WARM_UP, 1 - done)
        now, later = torch.tensor(place(sample(days, random)))[:, None]
        loss = (area * (network((now - mean) / spread) - (later - now) / change) ** 2).mean()
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        losses.append(loss.item() / area.mean().item())

    states = [torch.tensor(place(run[:1]))]
    with torch.no_grad():
        while len(states) < LEADS:
            states.append(states[-1] + change * network((states[-1] - mean) / spread))
    as_dataset(place(run)).to_netcdf(folder / f"{name}_simulation.nc")
    as_dataset(torch.cat(states).numpy()).to_netcdf(folder / f"{name}.nc")
    record = {
        "parameters": sum(weights.numel() for weights in network.parameters()),
        "updates": len(losses),
        "unexplained_share": round(float(np.mean(losses[-100:])), 3),
    }
    (folder / f"{name}.json").write_text(json.dumps(record))
    print(name, record)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], float(sys.argv[3]))
