"""From the Generate button to a result on screen."""

from typing import Any

from slicer.i18n import tr as _

from CSliceGenLib.export.wording import table_rows
from CSliceGenLib.levels.survey import Survey
from CSliceGenLib.panel.deferred import Deferred
from CSliceGenLib.panel.measure_section import MeasureSection
from CSliceGenLib.panel.runner import Runner
from CSliceGenLib.panel.source_section import SourceSection
from CSliceGenLib.panel.workbench import Workbench
from CSliceGenLib.panel.worklist_section import WorklistSection
from CSliceGenLib.result import Result

_REST_MS = 250


class GenerateSection:
    def __init__(
        self,
        ui: Any,
        bench: Workbench,
        runner: Runner,
        source: SourceSection,
        measure: MeasureSection,
        cases: WorklistSection,
    ) -> None:
        self.ui, self._bench, self._runner = ui, bench, runner
        self._source, self._measure, self._cases = source, measure, cases
        self._arrived: Result | None = None
        # Slicer gets a turn between measuring a result's masks, adding its nodes and showing them.
        self._add, self._reveal = Deferred(self._add_arrived, 1), Deferred(self._show_newest, 1)
        self._ahead = Deferred(self._work_ahead, _REST_MS)
        ui.generateButton.connect("clicked()", self._generate)
        ui.anotherSampleButton.connect("clicked()", self._draw_another_sample)
        for choices in (ui.targetComboBox, ui.tissueComboBox):
            choices.connect("currentIndexChanged(int)", self._ahead.soon)
        source.on_other_slice.append(self._ahead.soon)

    def find_levels(self) -> None:
        self._runner.run("survey", self._on_survey, self._source.scan)

    def drop(self) -> None:
        """What is under way belongs to a scan that is no longer the source."""
        self._arrived = None
        for deferred in (self._add, self._reveal, self._ahead):
            deferred.cancel()
        if self._runner.kind in ("survey", "analyse"):
            self._runner.drop()

    def _settings(self, level: float | None) -> dict[str, Any]:
        index, shown = self._source.index, self._bench.current and self._bench.current.result
        if level is None and shown and shown.level_is_given and self._cases.case and shown.slice == index:
            level = shown.level  # as the cohort's table gave it
        target = self.ui.targetComboBox.currentText
        return {"slice": index, "level": level, "target": target, "tissues": self._measure.tissues}

    def _known(self) -> dict[str, Any]:
        corrected = self._bench.corrections(self._source.volume)
        return {"survey": self._source.survey, "person": self._measure.person, "corrected": corrected}

    def _work_ahead(self) -> None:
        """While the user looks at a slice. In a worklist that time goes to the next case."""
        is_ready = self._source.survey and self._source.index is not None and self.ui.generateButton.visible
        if is_ready and not self._runner.kind and not self._cases.case:
            settings = self._settings(self._source.given_level)
            self._runner.run_when_idle("foresee", self._source.scan, **settings, **self._known())

    def _generate(self) -> None:
        level = self._source.given_level  # loading a case's scan unticks it
        if not self._has_scan():
            return
        if self._source.index is None:
            self._runner.refuse(_("scroll the Red view to an axial slice of the volume"))
        else:
            self._analyse(**self._settings(level))

    def _draw_another_sample(self) -> None:
        if self._has_scan() and self._bench.current:
            shown, volume = self._bench.current.result, self._source.volume
            sample = 1 + max(nodes.result.sample for nodes in self._bench.results if nodes.source is volume)
            level = shown.level if shown.level_is_given else None
            self._analyse(
                slice=shown.slice, level=level, target=shown.target, tissues=shown.tissue_method, sample=sample
            )

    def _has_scan(self) -> bool:
        """A worklist's case has its scan loaded only when it is needed."""
        if self._source.scan is None and self._cases.visit_of(self._bench.current):
            self._cases.load_scan()
        return self._source.scan is not None and self._runner.ensure_packages()

    def _analyse(self, **settings: Any) -> None:
        def on_survey(answer: tuple[Survey, str]) -> None:
            self._on_survey(answer)
            self._analyse(**settings)

        if self._source.survey is None:
            self._runner.run("survey", on_survey, self._source.scan)
        else:
            self._ahead.cancel()
            self._runner.run("analyse", self.receive, self._source.scan, **settings, **self._known())

    def _on_survey(self, answer: tuple[Survey, str]) -> None:
        self._source.survey, device = answer
        self._source.follow_view()
        self._show_device(device)
        self._ahead.soon()

    def receive(self, result: Result) -> None:
        self._show_device(result.device)
        if not self._cases.take(result, self._source.volume):
            table_rows(result)  # the result remembers what this measures
            self._arrived = result
            self._add.soon()

    def _add_arrived(self) -> None:
        result, self._arrived = self._arrived, None
        if result:
            self._bench.add_seen_parts(result, self._source.volume)
            self._reveal.soon()

    def _show_newest(self) -> None:
        if self._bench.results and self._bench.results[-1].source is self._source.volume:
            self._bench.show(self._bench.results[-1])

    def _show_device(self, device: str) -> None:
        self.ui.deviceLabel.text = _("The networks run on: {device}").format(device=device.upper())
