"""The installed product, away from the checkout."""

import os
import subprocess
import sys
import zipfile

import pytest

from support.machine import CHECKOUT
from support.slurm_lab import require_namespaces

pytestmark = pytest.mark.slow


def run(*command, cwd):
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_wheel_and_a_git_url_each_validate_the_lab_in_a_new_venv(tmp_path):
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    pip, seatrial = tmp_path / "venv/bin/pip", tmp_path / "venv/bin/seatrial"
    run(pip, "wheel", "--no-deps", CHECKOUT, cwd=tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    tops = {name.split("/")[0] for name in zipfile.ZipFile(wheel).namelist()}
    assert {top for top in tops if not top.endswith(".dist-info")} == {"seatrial"}

    pinned = "--no-compile", "--constraint", CHECKOUT / "constraints.txt"
    run(pip, "install", *pinned, f"git+{CHECKOUT.as_uri()}", cwd=tmp_path)
    from_git = run(seatrial, "validate", "--lab", "gke-h100", "-n", "2", cwd=tmp_path)
    assert "\nPASSED in context" in from_git

    run(pip, "uninstall", "--yes", "seatrial", cwd=tmp_path)
    run(pip, "install", *pinned, wheel, cwd=tmp_path)
    assert "\nPASSED in context" in run(seatrial, "validate", "--lab", "gke-h100", cwd=tmp_path)

    require_namespaces()
    assert "\nPASSED in " in run(seatrial, "validate", "--lab", "slurm-h100", cwd=tmp_path)
