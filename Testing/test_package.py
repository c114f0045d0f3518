import os
import subprocess
import sys
from pathlib import Path


def test_the_wheel_carries_the_weights_and_runs_the_demo_outside_the_checkout(tmp_path):
    site = tmp_path / "site"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", site, Path(__file__).parents[1]],
        check=True,
    )

    def python(*arguments):
        return subprocess.check_output(
            [sys.executable, *arguments], cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)}, text=True
        )

    assert python("-c", "from CSliceGenLib.resources import MODELS; print(MODELS)").startswith(str(site))
    python(site / "bin" / "cslicegen", "demo", "-o", "out")
    assert (tmp_path / "out" / "explicit_VR-UN" / "overview.png").exists()
    assert not (site / "Testing").exists()
