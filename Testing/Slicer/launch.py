"""Runs the panel's tests in a real Slicer: launch.py SLICER SCREENSHOTS [MODULE_FOLDER]."""

import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def main(slicer, screenshots, module=HERE.parents[1] / "CSliceGen"):
    if not slicer:
        sys.exit("Set SLICER to the Slicer application: make test-slicer SLICER=/path/to/Slicer")
    folder = Path(screenshots).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    verdict = folder / "passed"
    verdict.unlink(missing_ok=True)
    headless = sys.platform == "linux" and not os.environ.get("DISPLAY")
    command = [
        *(["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1600x1000x24"] if headless else []),
        *(
            slicer,
            "--no-splash",
            "--testing",
            "--additional-module-paths",
            module,
            "--python-script",
            HERE / "panel_tests.py",
        ),
    ]
    code = subprocess.run(command, env=os.environ | {"CSLICEGEN_SCREENSHOTS": str(folder)}, timeout=900).returncode
    if code or not verdict.exists():
        sys.exit(f"The panel's tests failed (Slicer's exit code: {code}).")
    print(f"The panel's tests passed. Screenshots: {folder}")


if __name__ == "__main__":
    main(*sys.argv[1:])
