"""The panel: joins its sections, the worker and the views."""

import qt
import slicer
from slicer.i18n import tr as _
from slicer.util import VTKObservationMixin

from CSliceGenLib.choices import DEFAULT_TARGET, TARGETS, VERTEBRAE
from CSliceGenLib.export.wording import remarks
from CSliceGenLib.panel.check_section import CheckSection
from CSliceGenLib.panel.correct_section import CorrectSection
from CSliceGenLib.panel.deferred import Deferred
from CSliceGenLib.panel.follow_section import FollowSection
from CSliceGenLib.panel.generate_section import GenerateSection
from CSliceGenLib.panel.layouts import SOURCE_VIEW, slice_widget
from CSliceGenLib.panel.measure_section import MeasureSection
from CSliceGenLib.panel.packages import missing_packages
from CSliceGenLib.panel.runner import Runner
from CSliceGenLib.panel.source_section import SourceSection
from CSliceGenLib.panel.views import Views
from CSliceGenLib.panel.workbench import Workbench
from CSliceGenLib.panel.worklist_section import WorklistSection
from CSliceGenLib.resources import RESOURCES, SAMPLE
from CSliceGenLib.result import Result
from CSliceGenLib.scene.results import ResultNodes


class Panel(VTKObservationMixin):
    def __init__(self) -> None:
        super().__init__()
        self.widget = slicer.util.loadUI(str(RESOURCES / "UI" / "CSliceGen.ui"))
        ui = self.ui = slicer.util.childWidgetVariables(self.widget)
        ui.targetComboBox.addItems(list(TARGETS))
        ui.targetComboBox.currentText = DEFAULT_TARGET
        ui.volumeSelector.setMRMLScene(slicer.mrmlScene)
        self._is_open = False
        self._closed_unsaved: list[Result] = []

        self.bench = Workbench()
        self.bench.on_shown.append(self._on_shown)
        self.bench.on_changed.append(self._describe)
        self.views, self.runner = Views(self.bench), Runner(ui, self._update_buttons)
        self.source = SourceSection(ui, self._on_new_scan)
        self.bench.on_completed.append(lambda: self.source.hide(self.bench.results))
        self.check = CheckSection(ui, self.widget.findChild("QGridLayout", "tissueGrid"), self.bench, self.views)
        self.correct = CorrectSection(ui, self.bench, self.views)
        self.cases = WorklistSection(ui, self.bench, self.runner)
        self.measure = MeasureSection(ui, self.bench, self.runner, self.cases)
        self.follow = FollowSection(ui, self.bench, self.runner, self.cases)
        self.generating = GenerateSection(ui, self.bench, self.runner, self.source, self.measure, self.cases)

        ui.sampleButton.connect("clicked()", self._load_sample)
        ui.goToTargetButton.connect("clicked()", self._go_to_target)
        ui.resultComboBox.connect("activated(int)", self._choose_result)
        ui.restoreButton.connect("clicked()", self._restore)
        ui.modelsPathEdit.connect("currentPathChanged(QString)", self._on_other_models)
        ui.tabs.connect("currentChanged(int)", self._fit_tabs)
        self._fit_tabs()
        self._tidy, self._settle = Deferred(self.bench.adopt_scene), Deferred(self._choose_volume)
        self._follow_red, scene = Deferred(self.source.choose_shown_volume), slicer.mrmlScene
        self.addObserver(scene, scene.StartCloseEvent, self._on_scene_closing)
        self.addObserver(scene, scene.NodeRemovedEvent, self._tidy.soon)
        self.addObserver(slice_widget(SOURCE_VIEW).mrmlSliceCompositeNode(), "ModifiedEvent", self._on_red_view)
        for event in (scene.EndImportEvent, scene.EndCloseEvent):
            self.addObserver(scene, event, self._on_new_scene)
        self._on_new_scene()
        self.bench.show(None)

    def enter(self) -> None:
        self._is_open = True
        self.correct.set_open(True)
        if not (self.source.volume or self.cases.case):
            self._choose_volume()
        elif self.source.volume and self.source.survey is None and not self.runner.kind:
            self.source.read_volume()

    def exit(self) -> None:
        self._is_open = False
        self.ui.flickerButton.checked = False
        self.correct.set_open(False)
        self.cases.save()

    def close(self) -> None:
        self.bench.complete()
        self.cases.save()
        self.runner.drop()
        self.generating.drop()
        for deferred in (self._tidy, self._settle, self._follow_red):
            deferred.cancel()
        self.ui.volumeSelector.disconnect("currentNodeChanged(vtkMRMLNode*)")
        for observer in (self, self.source, self.bench):
            observer.removeObservers()
        self.views.close()
        self.runner.worker.close()

    def _fit_tabs(self, *_cause: object) -> None:
        """Qt would make every tab as tall as the Segment Editor's."""
        for page in map(self.ui.tabs.widget, range(self.ui.tabs.count)):
            policy = qt.QSizePolicy.Preferred if page is self.ui.tabs.currentWidget() else qt.QSizePolicy.Ignored
            page.setSizePolicy(policy, policy)

    def _on_scene_closing(self, *_cause: object) -> None:
        """Slicer asks before it closes a changed scene, but scripts and other modules need not."""
        case = self.cases.case.nodes if self.cases.case and self.cases.save() else None
        self._closed_unsaved += [nodes.result for nodes in self.bench.unsaved_corrections() if nodes is not case]
        self.cases.case = None
        self.cases.close()
        self.runner.drop()
        self.generating.drop()
        self.bench.remove_all()

    def _restore(self) -> None:
        restored = [self.bench.add(result) for result in self._closed_unsaved]
        self._closed_unsaved = []
        self._choose(restored[-1])

    def _on_new_scene(self, *_cause: object) -> None:
        self.bench.adopt_scene()
        self.source.hide(self.bench.results)
        if self._is_open:
            self._settle.soon()

    def _choose_volume(self) -> None:
        """The newest result's, or else the one in the Red view."""
        if self.bench.results and not self.bench.current:
            self._choose(self.bench.results[-1])
        elif not self.source.volume:
            self.source.choose_shown_volume()

    def _on_red_view(self, *_cause: object) -> None:
        if self._is_open and not slicer.mrmlScene.IsBatchProcessing():
            self._follow_red.soon()

    def _choose_result(self, index: int) -> None:
        self._choose(self.bench.results[index])

    def _choose(self, nodes: ResultNodes) -> None:
        self.ui.volumeSelector.setCurrentNode(nodes.source)
        self.bench.show(nodes)

    def _on_new_scan(self) -> None:
        self.generating.drop()
        volume = self.source.volume
        own = [nodes for nodes in self.bench.results if volume and nodes.source is volume]
        if not self._is_open or slicer.mrmlScene.IsBatchProcessing():  # other modules' views are left alone
            if self.bench.current not in own:
                self.bench.show(None)
            return
        self.bench.show(self.bench.current if self.bench.current in own else own[-1] if own else None)
        if self.source.refusal:
            self.runner.refuse(self.source.refusal)
        elif volume:
            self.views.show_source(volume)
            if self.source.index is None:
                self.views.show_source(volume, turn=True)
            if missing_packages():
                self.runner.say(_("Generate will first offer to install the Python packages that CSliceGen needs."))
            else:
                self.generating.find_levels()

    def _on_other_models(self, _folder: str) -> None:
        self.source.survey = None
        self.source.follow_view()

    def _load_sample(self) -> None:
        sample = slicer.util.loadVolume(str(SAMPLE), {"singleFile": True, "name": "Sample CT"})
        self.ui.volumeSelector.setCurrentNode(sample)

    def _go_to_target(self) -> None:
        survey, index, level = self.source.survey, self.source.index, self.source.given_level
        if survey is None:
            return
        if index is None:
            self.views.show_source(self.source.volume, turn=True)
        elif level is not None:
            survey = survey.overruled(index, level)
        self.source.go_to(survey.locate(VERTEBRAE[self.ui.targetComboBox.currentText]).slice)

    def _on_shown(self) -> None:
        self.source.hide(self.bench.results)
        if self._is_open or not self.bench.current:
            self.views.show_result()
        self.runner.say("")
        self.runner.warn(self.bench.current.result.warnings if self.bench.current else ())
        if self.bench.current:
            self._describe(self.bench.current)
        self._update_buttons()

    def _describe(self, nodes: ResultNodes) -> None:
        if nodes is self.bench.current:
            self.runner.say("\n".join(remarks(nodes.result)))

    def _update_buttons(self) -> None:
        ui, survey, current = self.ui, self.source.survey, self.bench.current
        can_generate = self.source.scan is not None or self.cases.visit_of(current) is not None
        ui.generateButton.enabled = can_generate and self.runner.kind != "analyse"
        ui.anotherSampleButton.enabled = ui.generateButton.enabled and current is not None
        ui.goToTargetButton.enabled = survey is not None and len(survey.levels) > 1
        ui.restoreButton.visible = bool(self._closed_unsaved)
