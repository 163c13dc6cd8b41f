"""The built wheel, installed outside the checkout and run from a folder with its own app.py."""

import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import httpx
import psutil
import pytest

from tests.support.deployment import end_process
from tests.support.forecasts import write_forecast
from tests.support.manual import examples
from tests.support.servers import program

CHECKOUT = Path(__file__).parents[2]
PLUGIN = """
[project]
name = "rossby"
version = "1"

[tool.setuptools]
py-modules = ["rossby"]
"""
USERS_SCRIPT = """
import physics, wxaudit
report = wxaudit.audit("f.nc", "f.nc", options={"checks": ["rossby"]}, scheduler="threads")
import app, workers
print(report.verdict, *{row.check for row in report.results})
print(physics.OWNER, app.OWNER, workers.OWNER)
"""


def lend_compiled_kernels(site):
    """Spares a second compilation. Numba trusts a cache whose source is unchanged."""
    for source in (CHECKOUT / "physics").rglob("*.py"):
        installed = site / "wxaudit" / source.relative_to(CHECKOUT)
        for compiled in source.parent.glob(f"__pycache__/{source.stem}.*.nb[ic]"):
            (installed.parent / "__pycache__").mkdir(exist_ok=True)
            shutil.copy(compiled, installed.parent / "__pycache__")


@pytest.fixture(scope="module")
def uv():
    return shutil.which(CHECKOUT / ".uv" / "bin" / "uv") or program("uv")


@pytest.fixture(scope="module")
def venv(uv, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    venv = folder / "venv"
    # The wheel is made from the source archive, so this tests both.
    subprocess.run([uv, "build", "--out-dir", folder, CHECKOUT], check=True)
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


def docker_context(folder):
    """What the Dockerfile copies into its build stage."""
    for line in re.findall(r"^COPY (?!--)(.*)", (CHECKOUT / "Dockerfile").read_text(), re.M):
        *sources, target = line.split()
        for source in sources:
            if (CHECKOUT / source).is_dir():
                skipped = shutil.ignore_patterns("__pycache__")
                shutil.copytree(CHECKOUT / source, folder / target, ignore=skipped)
            else:
                shutil.copy(CHECKOUT / source, folder / target)
    return folder


@pytest.mark.parametrize("source", ["source archive", "Dockerfile"])
def test_a_wheel_holds_every_file_under_the_one_name(uv, venv, tmp_path, source):
    folder = venv.parent
    if source != "source archive":
        project = docker_context(tmp_path)
        folder = tmp_path / "built"
        subprocess.run([uv, "build", "--wheel", "--out-dir", folder, project], check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        held = {Path(name) for name in wheel.namelist() if ".dist-info/" not in name}
    found = [
        p for top in ("wxaudit", "app", "physics", "workers") for p in (CHECKOUT / top).rglob("*")
    ]
    assert not any(path.is_symlink() for path in found)
    files = [p.relative_to(CHECKOUT) for p in found if p.is_file() and "__pycache__" not in p.parts]
    assert held == {p if p.parts[0] == "wxaudit" else "wxaudit" / p for p in files}


def test_the_manuals_check_loads_from_its_own_package_beside_a_users_modules(
    uv, venv, elsewhere, tmp_path
):
    for name in ("app", "physics", "workers"):
        (tmp_path / f"{name}.py").write_text("OWNER = 'user'")
    write_forecast(tmp_path / "f.nc")
    (package := tmp_path / "package").mkdir()
    (package / "rossby.py").write_text(examples("docs/architecture.md", "python")[0])
    (package / "pyproject.toml").write_text(PLUGIN + examples("docs/architecture.md", "toml")[0])
    subprocess.run([uv, "pip", "install", "--python", venv, package], check=True)
    try:
        said = subprocess.check_output([venv / "bin" / "python", "-c", USERS_SCRIPT], **elsewhere)
    finally:
        subprocess.run([uv, "pip", "uninstall", "--python", venv, "rossby"], check=True)
    assert said == "pass rossby\nuser user user\n"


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
    readme = (CHECKOUT / "README.md").read_text()
    ratios = re.findall(r"(?<=\| )[\d.]+ \([\d.]+-[\d.]+\)", readme)
    assert ratios
    assert [ratio for ratio in ratios if ratio not in page] == []
    assert psutil.wait_procs(family, timeout=10)[1] == []
    assert list((tmp_path / "tmp").iterdir()) == []


def test_a_grib_file_gets_its_page(venv, elsewhere, data, tmp_path):
    grib = data / "real" / "gfs_global_2p5_20111008_f072.grib2"
    command = [venv / "bin" / "wxaudit", "audit", grib, "--html", "report.html"]
    subprocess.run(command[:3], check=True, **elsewhere)  # a first audit may say that it compiles
    done = subprocess.run(command, capture_output=True, **elsewhere)
    assert (done.returncode, done.stderr) == (0, "")
    assert "data:image/png" in (tmp_path / "report.html").read_text()
