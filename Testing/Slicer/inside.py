"""Slicer runs this; see launch.py."""

import os
import sys
import unittest
from pathlib import Path

import slicer
import slicer.packaging

from CSliceGenLib.panel.packages import missing_packages

sys.path.append(str(Path(__file__).parent))
if missing_packages():
    slicer.packaging.pip_install(missing_packages())
slicer.util.mainWindow().setGeometry(0, 0, 1366, 768)
slicer.util.setDataProbeVisible(False)
slicer.util.setApplicationLogoVisible(False)
names = os.environ["CSLICEGEN_TESTS"]
outcome = unittest.TextTestRunner(sys.stdout, verbosity=2, failfast=True).run(
    unittest.defaultTestLoader.loadTestsFromNames(names.split(","))
)
if outcome.wasSuccessful():
    Path(os.environ["CSLICEGEN_SCRATCH"], "passed").touch()
slicer.util.exit(not outcome.wasSuccessful())
