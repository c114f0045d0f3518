"""In a Slicer started anew: the scene that correcting.py saved."""

import json

import slicer
from driving import SCRATCH, SYNTHETIC_VIEW, PanelTest, background, screenshot

from CSliceGenLib.export.summary import summary


class Reopening(PanelTest):
    def test_a_saved_scene_comes_back_whole_and_editable(self):
        slicer.util.loadScene(str(SCRATCH / "scene.mrb"))
        self.idle()
        first, second = self.panel.bench.results
        saved = json.loads((SCRATCH / "scene.json").read_text())
        for before, nodes in zip(saved, (first, second), strict=True):
            now = json.loads(json.dumps(summary(nodes.result)))
            assert now == before, [(before[key], now[key]) for key in now if now[key] != before[key]]
        assert background(SYNTHETIC_VIEW) is second.volume("generated")
        assert self.panel.views.watermarks[SYNTHETIC_VIEW].text.GetVisibility()
        self.correct(1)
        self.drag_handle(SYNTHETIC_VIEW)
        assert second.result.generated.is_edited
        screenshot("reopened")
        assert self.generate().result.acquired.is_edited
