"""The built wheel, installed outside the checkout and run from a folder with its own app.py."""

import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import httpx
import psutil
import pytest

from tests.service.harness import end_process
from tests.service.servers import program

CHECKOUT = Path(__file__).parents[2]


def lend_compiled_kernels(site):
    """Spares a second compilation. Numba trusts a cache whose source is unchanged."""
    for source in (CHECKOUT / "physics").rglob("*.py"):
        installed = site / "wxaudit" / source.relative_to(CHECKOUT)
        for compiled in source.parent.glob(f"__pycache__/{source.stem}.*.nb[ic]"):
            (installed.parent / "__pycache__").mkdir(exist_ok=True)
            shutil.copy(compiled, installed.parent / "__pycache__")


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    uv = shutil.which(CHECKOUT / ".uv" / "bin" / "uv") or program("uv")
    folder = tmp_path_factory.mktemp("wheel")
    venv = folder / "venv"
    subprocess.run([uv, "build", "--wheel", "--out-dir", folder, CHECKOUT], check=True)
    subprocess.run([uv, "venv", "--python", sys.executable, venv], check=True)
    (wheel,) = folder.glob("*.whl")
    subprocess.run([uv, "pip", "install", "--no-deps", "--python", venv, wheel], check=True)
    (site,) = venv.glob("lib/*/site-packages")
    # A path in a .pth file lends the dependencies, but not their .pth file that names the checkout.
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    lend_compiled_kernels(site)
    return venv


@pytest.fixture
def elsewhere(tmp_path):
    for name in ("app", "physics", "workers"):
        (tmp_path / f"{name}.py").write_text(f"raise SystemExit('the wrong {name} was imported')")
    (tmp_path / "tmp").mkdir()
    unusable = {"WXAUDIT_DATABASE_URL": "sqlite:////absent/production.db"}
    environment = os.environ | unusable | {"TMPDIR": str(tmp_path / "tmp"), "PYTHONPATH": ""}
    return {"cwd": tmp_path, "env": environment, "text": True}


def test_the_wheel_holds_every_file_of_the_packages(venv):
    def files(root):
        walked = os.walk(root / "wxaudit", followlinks=True)
        found = (Path(folder, name) for folder, _, names in walked for name in names)
        return {p.relative_to(root) for p in found if p.is_file() and "__pycache__" not in p.parts}

    assert files(next(venv.glob("lib/*/site-packages"))) == files(CHECKOUT)


def test_the_demo_tells_apart_what_rmse_cannot_and_leaves_nothing_behind(venv, elsewhere, tmp_path):
    command = [venv / "bin" / "wxaudit", "demo", "--keep", "--html", "demo.html"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, **elsewhere) as demo:
        try:
            said = ""
            while "Ctrl-C" not in said and (line := demo.stdout.readline()):
                said += line
            url = re.search(r"dashboard is at (\S+)", said)[1]
            assert 'data-access="open"' in httpx.get(url, trust_env=False).text
            family = psutil.Process(demo.pid).children(recursive=True)
            demo.send_signal(signal.SIGTERM)
            assert demo.wait(60) == 0
        finally:
            end_process(demo)

    assert "synthetic" in said
    sound, noisy = re.findall(r"^(?:sound|noisy) +([\d.]+) m +(\w+) +(.*?) *$", said, re.MULTILINE)
    assert float(noisy[0]) == pytest.approx(float(sound[0]), rel=0.05)
    assert sound[1:] == ("pass", "none")
    assert noisy[1:] == ("fail", "noise, benchmark_violation")
    page = (tmp_path / "demo.html").read_text()
    assert all(text in page for text in ("What RMSE misses", "Seam", "Storm track", "Close-up"))
    assert "could not be drawn" not in page
    assert psutil.wait_procs(family, timeout=10)[1] == []
    assert list((tmp_path / "tmp").iterdir()) == []


def test_a_grib_file_gets_its_page(venv, elsewhere, data, tmp_path):
    grib = data / "real" / "gfs_global_2p5_20111008_f072.grib2"
    command = [venv / "bin" / "wxaudit", "audit", grib, "--html", "report.html"]
    done = subprocess.run(command, capture_output=True, **elsewhere)
    assert (done.returncode, done.stderr) == (0, "")
    assert "data:image/png" in (tmp_path / "report.html").read_text()
