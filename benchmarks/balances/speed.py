"""The time of `Balances.penalty`, forward and backward, against the same terms written by hand.

The batch is four global states of 1 degree and 13 levels. It times JAX, and PyTorch if installed.
"""

import time
import warnings
from importlib.util import find_spec

import numpy as np

import wxaudit
from benchmarks.balances.by_hand import penalty_by_hand
from benchmarks.tables import print_table
from wxaudit.physics.core.constants import GRAVITY
from wxaudit.physics.equations.standard_atmosphere import standard_height

LATITUDE, LONGITUDE = np.linspace(90, -90, 181), np.arange(360.0)
LEVELS = (1000, 925, 850, 700, 600, 500, 400, 300, 250, 200, 150, 100, 50)
STATES, REPEATS = 4, 11


def batch(seed: int) -> dict[str, np.ndarray]:
    """Random values of the right size. The time does not depend on them."""
    random = np.random.default_rng(seed)
    heights = GRAVITY * np.array([standard_height(level) for level in LEVELS])[:, None, None]
    sizes = {
        "geopotential": (heights, 20),
        "temperature": (250, 1),
        "u": (10, 3),
        "v": (0, 3),
        "specific_humidity": (2e-3, 2e-4),
        "omega": (0, 0.1),
    }
    shape = STATES, len(LEVELS), LATITUDE.size, LONGITUDE.size
    return {name: random.normal(*size, shape).astype(np.float32) for name, size in sizes.items()}


def in_torch(penalty):
    import torch

    fields, target = ({n: torch.tensor(a) for n, a in batch(seed).items()} for seed in (0, 1))
    leaves = [field.requires_grad_() for field in fields.values()]
    return lambda: torch.autograd.grad(penalty(fields, target), leaves)


def in_jax(penalty):
    import jax

    fields, target = (jax.device_put(batch(seed)) for seed in (0, 1))
    compiled = jax.jit(jax.value_and_grad(penalty))
    return lambda: jax.block_until_ready(compiled(fields, target))


def medians(steps) -> np.ndarray:
    """The steps take turns, so that they share whatever else the machine does."""
    seconds = np.zeros((REPEATS + 1, len(steps)))
    for row in seconds:
        for index, step in enumerate(steps):
            began = time.process_time()
            step()
            row[index] = time.process_time() - began
    return np.median(seconds[1:], axis=0)


def main() -> None:
    import jax.numpy

    warnings.filterwarnings("ignore", module="wxaudit")  # the values are random, not weather
    libraries = {"JAX, compiled": (jax.numpy, in_jax)}
    if find_spec("torch"):
        import torch

        libraries["PyTorch, eager"] = torch, in_torch
    balances, rows = wxaudit.Balances(LATITUDE, LONGITUDE, LEVELS), []
    for name, (xp, prepare) in libraries.items():
        terms = penalty_by_hand(xp, LATITUDE, LEVELS)
        ours, theirs = medians(
            [prepare(balances.penalty), prepare(lambda *both, terms=terms: sum(terms(*both)))]
        )
        rows.append([name, f"{ours:.2f}", f"{theirs:.2f}", f"{ours / theirs:.2f}"])
    print_table(["Library", "Balances, CPU s", "By hand, CPU s", "Ratio"], rows)


if __name__ == "__main__":
    main()
