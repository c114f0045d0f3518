"""The panel: joins its sections, the worker and the views."""

from typing import Any

import qt
import slicer
from slicer.i18n import tr as _
from slicer.util import VTKObservationMixin

from CSliceGenLib.choices import DEFAULT_TARGET, TARGETS, VERTEBRAE
from CSliceGenLib.export.wording import remarks
from CSliceGenLib.levels.survey import Survey
from CSliceGenLib.panel.check_section import CheckSection
from CSliceGenLib.panel.correct_section import CorrectSection
from CSliceGenLib.panel.deferred import Deferred
from CSliceGenLib.panel.follow_section import FollowSection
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
        self.check = CheckSection(ui, self.widget.findChild("QGridLayout", "tissueGrid"), self.bench, self.views)
        self.correct = CorrectSection(ui, self.bench, self.views)
        self.cases = WorklistSection(ui, self.bench, self.runner)
        self.measure = MeasureSection(ui, self.bench, self.runner, self.cases)
        self.follow = FollowSection(ui, self.bench, self.runner, self.cases)

        ui.sampleButton.connect("clicked()", self._load_sample)
        ui.goToTargetButton.connect("clicked()", self._go_to_target)
        ui.generateButton.connect("clicked()", self._generate)
        ui.anotherSampleButton.connect("clicked()", self._draw_another_sample)
        ui.resultComboBox.connect("activated(int)", self._choose_result)
        ui.restoreButton.connect("clicked()", self._restore)
        ui.modelsPathEdit.connect("currentPathChanged(QString)", self._on_other_models)
        ui.tabs.connect("currentChanged(int)", self._fit_tabs)
        self._fit_tabs()
        self._tidy, self._settle = Deferred(self.bench.adopt_scene), Deferred(self._choose_volume)
        self._follow_red, self._reveal = Deferred(self.source.choose_shown_volume), Deferred(self._show_newest, 1)
        scene = slicer.mrmlScene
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
        self.cases.save()
        for deferred in (self._tidy, self._settle, self._follow_red, self._reveal):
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
        self.bench.forget_all()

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
        if self.runner.kind in ("survey", "analyse"):
            self.runner.drop()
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
                self.runner.run("survey", self._on_survey, self.source.scan)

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

    def _generate(self) -> None:
        level = self.source.given_level
        if self._has_scan():
            if self.source.index is None:
                self.runner.refuse(_("scroll the Red view to an axial slice of the volume"))
                return
            shown = self.bench.current and self.bench.current.result
            if (
                level is None
                and shown
                and shown.level_is_given
                and self.cases.case
                and shown.slice == self.source.index
            ):
                level = shown.level  # as the cohort's table gave it
            target = self.ui.targetComboBox.currentText
            self._analyse(slice=self.source.index, level=level, target=target, tissues=self.measure.tissues)

    def _draw_another_sample(self) -> None:
        if self._has_scan() and self.bench.current:
            shown = self.bench.current.result
            sample = 1 + max(nodes.result.sample for nodes in self.bench.results if nodes.source is self.source.volume)
            level = shown.level if shown.level_is_given else None
            self._analyse(
                slice=shown.slice, level=level, target=shown.target, tissues=shown.tissue_method, sample=sample
            )

    def _has_scan(self) -> bool:
        """A worklist's case has its scan loaded only when it is needed."""
        if self.source.scan is None and self.cases.visit_of(self.bench.current):
            self.cases.load_scan()
        return self.source.scan is not None and self.runner.ensure_packages()

    def _analyse(self, **options: Any) -> None:
        def on_survey(answer: tuple[Survey, str]) -> None:
            self._on_survey(answer)
            self._analyse(**options)

        if self.source.survey is None:
            self.runner.run("survey", on_survey, self.source.scan)
            return
        corrected = self.bench.corrections(self.source.volume)
        known: dict[str, Any] = {"survey": self.source.survey, "person": self.measure.person, "corrected": corrected}
        self.runner.run("analyse", self._on_result, self.source.scan, **options, **known)

    def _on_survey(self, answer: tuple[Survey, str]) -> None:
        self.source.survey, device = answer
        self.source.follow_view()
        self._show_device(device)

    def _on_result(self, result: Result) -> None:
        self._show_device(result.device)
        if not self.cases.take(result, self.source.volume):
            self.bench.add(result, self.source.volume)
            self._reveal.soon()  # Slicer gets a turn between adding the nodes and showing them

    def _show_newest(self) -> None:
        if self.bench.results and self.bench.results[-1].source is self.source.volume:
            self.bench.show(self.bench.results[-1])

    def _show_device(self, device: str) -> None:
        self.ui.deviceLabel.text = _("The networks run on: {device}").format(device=device.upper())

    def _on_shown(self) -> None:
        self.source.hide(self.bench.results)
        if self._is_open or not self.bench.current:
            self.views.show_result()
        self.runner.say("")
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
