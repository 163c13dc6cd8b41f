"""Trains one network on squared error over one step, and rolls it out on days it has not seen."""

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator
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

Penalty = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


def sample(days: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Two steps in a row. This planet is alike at every longitude and in both hemispheres."""
    first = random.integers(len(days) - 1)
    pair = np.roll(days[first : first + 2], random.integers(LONGITUDE.size), axis=-1)
    return pair[:, :, ::-1] * MIRROR if random.random() < 0.5 else pair


class Model:
    """A network with its normalisation, on its own grid."""

    def __init__(self, name: str, days: np.ndarray, seed: int = 0) -> None:
        torch.set_num_threads(1)
        torch.manual_seed(seed)
        self.days, self.random = days, np.random.default_rng(seed)
        self.place = on_the_mesh if name == "stretched" else np.ascontiguousarray
        cosine = np.cos(np.radians(LATITUDE))[:, None] + 0 * days[0, 0]
        self.area, some = torch.tensor(self.place(cosine)).float(), days[::4].astype(float)
        self.mean, self.spread, self.change = (
            torch.tensor(statistic((0, 2, 3))).float().view(-1, *[1] * self.area.ndim)
            for statistic in (some.mean, some.std, (days[1::4] - days[:-1:4]).std)
        )
        self.network = NETWORKS[name]()

    def train(self, progress: Iterable[float], penalty: Penalty | None = None) -> list[float]:
        """Makes one update for each share of the training that is done. Gives their errors."""
        optimiser = torch.optim.AdamW(self.network.parameters(), betas=(0.9, 0.98))
        errors = []
        for done in progress:
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(done / WARM_UP, 1 - done)
            now, later = torch.tensor(self.place(sample(self.days, self.random)))[:, None]
            step = self.network((now - self.mean) / self.spread)
            error = (self.area * (step - (later - now) / self.change) ** 2).mean()
            loss = error + penalty(now + self.change * step, later) if penalty else error
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1)
            optimiser.step()
            errors.append(error.item() / self.area.mean().item())
        return errors

    @torch.no_grad()
    def forecast(self, start: np.ndarray) -> np.ndarray:
        states = [torch.tensor(self.place(start[None]))]
        while len(states) < LEADS:
            step = self.network((states[-1] - self.mean) / self.spread)
            states.append(states[-1] + self.change * step)
        return torch.cat(states).numpy()


def for_cpu_minutes(minutes: float) -> Iterator[float]:
    began = time.process_time()
    while (done := (time.process_time() - began) / (60 * minutes)) < 1:
        yield done


def main(folder: Path, name: str, minutes: float) -> None:
    simulation = np.load(folder / "simulation.npy")
    model, run = Model(name, simulation[: -LEADS - GAP]), simulation[-LEADS:]
    errors = model.train(for_cpu_minutes(minutes))
    as_dataset(model.place(run)).to_netcdf(folder / f"{name}_simulation.nc")
    as_dataset(model.forecast(run[0])).to_netcdf(folder / f"{name}.nc")
    record = {
        "parameters": sum(weights.numel() for weights in model.network.parameters()),
        "updates": len(errors),
        "unexplained_share": round(float(np.mean(errors[-100:])), 3),
    }
    (folder / f"{name}.json").write_text(json.dumps(record))
    print(name, record)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], float(sys.argv[3]))
