"""The examples of docs/training.md run as written, where their frameworks are installed."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

from tests.support.batches import balances_of, coordinates, fields_of, stormy, with_noise
from tests.support.libraries import Torch
from tests.support.manual import examples

LOOP, CALLBACK, ANEMOI = examples("docs/training.md", "python")
VARIABLES = ("geopotential", "temperature", "u", "v")


@pytest.fixture
def after_the_loop(target):
    torch = Torch().torch
    now, later = (
        torch.tensor(np.concatenate([side[name] for name in VARIABLES], axis=1)).float()
        for side in (with_noise(target), target)
    )
    mean, std = later.mean((0, 2, 3), keepdim=True), later.std((0, 2, 3), keepdim=True)
    model = torch.nn.Conv2d(20, 20, 3, padding=1, groups=20, padding_mode="replicate")
    torch.nn.init.dirac_(model.weight, groups=20)
    torch.nn.init.zeros_(model.bias)
    latitude, longitude = coordinates(stormy().geometry)
    names = {
        "latitude": latitude,
        "longitude": longitude,
        "levels_hpa": stormy().levels,
        "mean": mean,
        "std": std,
        "model": model,
        "loader": [((now - mean) / std, (later - mean) / std)] * 20,
        "optimiser": torch.optim.Adam(model.parameters(), 1e-4),
    }
    exec(LOOP, names)
    return SimpleNamespace(**names)


def test_the_plain_loop_lowers_the_penalty(after_the_loop):
    run = after_the_loop
    before, after = (
        run.balances.penalty(run.as_fields(state), run.as_fields(run.later))
        for state in (run.now, run.forecast)
    )
    assert after < before


def test_the_callback_logs_the_scalars(after_the_loop, tmp_path, monkeypatch):
    lightning = pytest.importorskip("lightning", reason="it is optional; see CONTRIBUTING.md")

    class Persistence(lightning.LightningModule):
        def validation_step(self, batch):
            return batch[0]

    monkeypatch.chdir(tmp_path)
    run = after_the_loop
    exec(CALLBACK, vars(run))
    (logged,) = run.trainer.validate(Persistence(), iter(run.loader[:2]))
    assert logged == pytest.approx(run.balances.scalars(run.as_fields(run.now)))


def test_anemoi_builds_the_loss_from_its_configuration_and_gets_the_penalty(monkeypatch):
    pytest.importorskip("anemoi.training", reason="it needs its own environment")
    import torch
    from anemoi.models.data_indices.collection import IndexCollection
    from anemoi.training.losses import get_loss_function
    from omegaconf import OmegaConf

    forecast, levels = stormy("stretched"), {850: 0, 500: 1}
    target = {name: fields_of(forecast)[name][:, [0, 2]] for name in VARIABLES}
    fields, names = with_noise(target), dict(zip("ztuv", VARIABLES, strict=True))
    columns = {f"{short}_{level}": (short, at) for level, at in levels.items() for short in "vutz"}
    pred, truth = (
        np.stack([side[names[short]][:, at] for short, at in columns.values()], -1)[:, None, None]
        for side in (fields, target)
    )
    mean, stdev = truth.mean((0, 1, 2, 3), dtype=float), truth.std((0, 1, 2, 3), dtype=float)
    data = SimpleNamespace(
        latitudes=forecast.geometry.latitude,
        longitudes=forecast.geometry.longitude,
        name_to_index={name: index for index, name in enumerate(columns)},
        statistics={"mean": mean, "stdev": stdev},
    )
    monkeypatch.setattr("anemoi.datasets.open_dataset", lambda path: data)
    module = type(sys)("balance_loss")
    exec(ANEMOI, vars(module))
    monkeypatch.setitem(sys.modules, "balance_loss", module)
    config = {
        "_target_": "anemoi.training.losses.CombinedLoss",
        "losses": OmegaConf.create(examples("docs/training.md", "yaml")[0]),
    }
    indices = IndexCollection(
        OmegaConf.create({"forcing": [], "diagnostic": []}), data.name_to_index
    )
    loss = get_loss_function(OmegaConf.create(config), {}, indices)
    pred, truth = (torch.tensor((side - mean) / stdev).float() for side in (pred, truth))
    value = loss(
        pred.requires_grad_(), truth, pred_layout="model_output", target_layout="data_full"
    )
    value.backward()
    forecast = SimpleNamespace(geometry=forecast.geometry, levels=list(levels))
    assert value.item() == pytest.approx(balances_of(forecast).penalty(fields, target), rel=1e-3)
    assert pred.grad.isfinite().all()
