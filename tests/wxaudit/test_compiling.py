"""The first audit says that it compiles, and leaves no helper behind."""

import importlib
import tempfile

import psutil
import pytest

from wxaudit.compiling import LATER_CHECKS, audit_for_later_kernels, compiling_with_help
from wxaudit.physics.core.compile_notice import NOTICE

KERNEL = "from wxaudit.physics.core.compiled import kernel\n\ntwice = kernel(lambda x: 2 * x)\n"


def helpers():
    running = (child for child in psutil.Process().children() if child.status() != "zombie")
    return [child for child in running if "wxaudit.compiling" in child.cmdline()]


@pytest.mark.parametrize(("workers", "count"), [(1, 0), (None, 1)])
def test_a_helper_runs_only_while_a_core_is_free(workers, count, tmp_path, monkeypatch, capsys):
    (tmp_path / f"doubling_{count}.py").write_text(KERNEL)
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("dask.system.CPU_COUNT", 2)
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    with compiling_with_help(workers):
        assert not helpers()
        assert importlib.import_module(f"doubling_{count}").twice(2) == 4
        assert len(helpers()) == count
    assert capsys.readouterr() == ("", f"{NOTICE}\n")
    assert not helpers()
    assert not list(scratch.iterdir())


def test_the_helper_runs_each_of_its_checks():
    assert {row.check for row in audit_for_later_kernels().results} == set(LATER_CHECKS)
