"""Runs the panel's tests in a real Slicer, then restarts it to reopen a scene: launch.py SLICER OUT [MODULE_FOLDER]."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent


def survivors(mark):
    """Processes that still carry this run's environment. Only Linux can tell."""
    found = []
    for environment in Path("/proc").glob("[0-9]*/environ"):
        try:
            if (
                mark.encode() in environment.read_bytes()
                and b"Xvfb" not in environment.with_name("cmdline").read_bytes()
            ):
                found.append(environment.parent.name)
        except OSError:
            continue
    return found


def main(slicer, screenshots, module=HERE.parents[1] / "CSliceGen"):
    if not slicer:
        sys.exit("Set SLICER to the Slicer application: make test-slicer SLICER=/path/to/Slicer")
    folder = Path(screenshots).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    headless = sys.platform == "linux" and not os.environ.get("DISPLAY")
    command = [
        *(["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1366x768x24"] if headless else []),
        *(slicer, "--no-splash", "--testing", "--additional-module-paths", module),
        *("--python-script", HERE / "inside.py"),
    ]
    with tempfile.TemporaryDirectory() as scratch:
        for tests in os.environ.get("CSLICEGEN_TESTS", "generating,correcting,cases reopening,browsing").split():
            settings = {"CSLICEGEN_SCREENSHOTS": str(folder), "CSLICEGEN_SCRATCH": scratch, "CSLICEGEN_TESTS": tests}
            (passed := Path(scratch, "passed")).unlink(missing_ok=True)
            code = subprocess.run(command, env=os.environ | settings, timeout=1800).returncode
            if code or not passed.exists():
                sys.exit(f"The panel's tests failed (Slicer's exit code: {code}).")
            if left := survivors(scratch):
                sys.exit(f"Processes outlived Slicer: {left}")
    print(f"The panel's tests passed. Screenshots: {folder}")


if __name__ == "__main__":
    main(*sys.argv[1:])
