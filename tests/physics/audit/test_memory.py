"""The cache, and audits where it is small or the compiler is off."""

import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import wxaudit
from tests.support.geometries import regional
from tests.support.storm import QUICK, row, storm
from wxaudit.physics.core.memory import Cache
from wxaudit.physics.snapshot import snapshot
from wxaudit.physics.synthetic.dataset import to_dataset


class Owner:
    pass


@given(st.lists(st.integers(1, 12), min_size=1))
def test_the_last_used_are_kept_within_the_weight(weights):
    memory, owner = Cache(10, lambda value: value), Owner()
    for weight in weights:
        assert memory.get_or_compute(owner, weight, lambda weight=weight: weight) == weight
    recent = list(dict.fromkeys(reversed(weights)))
    kept = [weight for weight in recent if memory.find(owner, weight)]
    assert kept == recent[: max(len(kept), 1)]
    assert memory.load(owner) == sum(kept) <= max(10, kept[0])
    assert memory.find(Owner(), weights[-1]) is None


def test_a_field_larger_than_the_snapshot_may_keep_changes_nothing(monkeypatch):
    forecast = storm(leads=(0,))
    expected = wxaudit.audit(forecast, options=QUICK).results
    monkeypatch.setattr(snapshot, "MEMO_BYTES", 4 * forecast.geometry.size - 1)
    assert wxaudit.audit(forecast, options=QUICK).results == expected


def test_an_audit_runs_without_the_compiler(tmp_path):
    area = regional(1, south=43, north=57, west=-8, east=8)
    to_dataset(storm(area, leads=(0, 6), levels=(850, 700, 500))).to_netcdf(tmp_path / "run.nc")
    command = [sys.executable, "-m", "wxaudit", "audit", "run.nc", "--out", "report.json"]
    variables = os.environ | {"NUMBA_DISABLE_JIT": "1", "WXAUDIT_TRACEBACK": "1"}
    variables["WXAUDIT_CACHE_DIR"] = str(tmp_path / "cache")
    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert (tmp_path / "report.json").exists(), done.stderr
    compiled = wxaudit.audit(tmp_path / "run.nc")
    plain = type(compiled).model_validate_json((tmp_path / "report.json").read_text())
    assert plain.verdict == compiled.verdict
    for check in ("geostrophic", "hydrostatic", "continuity"):
        assert row(plain, check).value == pytest.approx(row(compiled, check).value, rel=1e-3)
