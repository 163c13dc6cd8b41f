"""What is cached on disk never outlives the code, and others' files are left alone."""

import subprocess
import sys

from wxaudit.physics.core.compile_notice import NOTICE, notice_of_compiling
from wxaudit.physics.grids import cache

KERNELS = """
from constants import GRAVITY
from wxaudit.physics.core.compiled import kernel

@kernel
def weight(mass):
    return mass * GRAVITY
"""


def test_a_kernel_is_compiled_again_when_a_constant_in_another_file_changes(tmp_path):
    def weight(gravity):
        (tmp_path / "constants.py").write_text(f"GRAVITY = {gravity}")
        command = [sys.executable, "-B", "-c", "import kernels; print(kernels.weight(2.0))"]
        return float(subprocess.check_output(command, cwd=tmp_path))

    (tmp_path / "kernels.py").write_text(KERNELS)
    assert [weight(9.8), weight(1.6)] == [19.6, 3.2]
    assert len(list(tmp_path.rglob("*.nbi"))) == 2


def test_only_the_first_process_that_compiles_says_so(tmp_path):
    (tmp_path / "constants.py").write_text("GRAVITY = 9.8")
    (tmp_path / "kernels.py").write_text(KERNELS)

    def said(mass):
        command = [sys.executable, "-B", "-c", f"import kernels; kernels.weight({mass})"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr

    with notice_of_compiling():
        assert [said(2.0), said(2)] == [f"{NOTICE}\n", ""]
    with notice_of_compiling():
        assert said(3.0) == ""


def test_the_grid_cache_evicts_only_its_own_entries(tmp_path, monkeypatch):
    ours, theirs = tmp_path / f"{'a' * 32}-{'b' * 16}-stencil", tmp_path / "n320"
    for folder in ours, theirs:
        folder.mkdir()
        (folder / "weights.npy").write_bytes(bytes(100))
    monkeypatch.setattr(cache, "CACHE_BYTES", 10)
    cache._evict(tmp_path)
    assert list(tmp_path.iterdir()) == [theirs]
