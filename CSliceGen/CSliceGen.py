"""The Slicer entry. Everything else is in CSliceGenLib."""

import sys
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import ScriptedLoadableModule, ScriptedLoadableModuleWidget

# An installed extension has the library beside this file; a checkout has it one folder up.
_HERE = Path(__file__).resolve().parent
_ROOT = _HERE if (_HERE / "CSliceGenLib").is_dir() else _HERE.parent
if str(_ROOT) not in sys.path:
    sys.path.append(str(_ROOT))


class CSliceGen(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = "CSliceGen"
        parent.categories = [translate("qSlicerAbstractCoreModule", "Quantification")]
        parent.dependencies = ["Markups", "Segmentations", "Tables", "Terminologies", "Volumes"]
        parent.contributors = ["The CSliceGen maintainers"]
        parent.icon = qt.QIcon(str(_ROOT / "Resources" / "Icons" / "CSliceGen.png"))
        parent.helpText = _(
            "Generates the same person's abdominal CT slice at a target vertebral level, and measures muscle and "
            "fat on both slices. Choose a volume, scroll the Red view to a slice, and press Generate. "
            "A generated slice is an estimate. For research use only."
        )
        parent.acknowledgementText = _(
            "The idea is from Yu et al., Reducing Positional Variance in Cross-sectional Abdominal CT Slices with "
            "Deep Conditional Generative Models. The sample slice is from the Pancreas-CT collection of the "
            "National Institutes of Health, on The Cancer Imaging Archive (CC BY 3.0)."
        )
        slicer.app.connect("startupCompleted()", self._register)

    def _register(self) -> None:
        """What a saved scene needs before the panel is ever opened."""
        from CSliceGenLib.panel.layouts import register_layouts

        register_layouts()
        terms = _ROOT / "Resources" / "Terminology" / "CSliceGen.term.json"
        slicer.modules.terminologies.logic().LoadTerminologyFromFile(str(terms))


class CSliceGenWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        from CSliceGenLib.panel.panel import Panel

        super().setup()
        self.panel = Panel()
        self.layout.addWidget(self.panel.widget)

    def enter(self) -> None:
        self.panel.enter()

    def exit(self) -> None:
        self.panel.exit()

    def cleanup(self) -> None:
        self.panel.close()

    def onReload(self) -> None:
        """Slicer reloads this file alone, so the library is forgotten first."""
        for name in [name for name in sys.modules if name.partition(".")[0] == "CSliceGenLib"]:
            del sys.modules[name]
        super().onReload()
