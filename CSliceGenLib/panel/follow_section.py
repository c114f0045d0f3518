"""The Follow tab: one person's visits, or everybody's."""

from collections import defaultdict
from typing import Any

import slicer
from slicer.i18n import tr as _

from CSliceGenLib.composition.labels import title
from CSliceGenLib.composition.measures import MAIN_MEASURES
from CSliceGenLib.export.summary import Summary
from CSliceGenLib.files import staged
from CSliceGenLib.panel import dialogs, layouts
from CSliceGenLib.panel.runner import Runner
from CSliceGenLib.panel.workbench import Workbench
from CSliceGenLib.panel.worklist_section import WorklistSection
from CSliceGenLib.scene.plots import Plots
from CSliceGenLib.study.follow import Point, in_order, protocol_notes


class FollowSection:
    def __init__(self, ui: Any, bench: Workbench, runner: Runner, cases: WorklistSection) -> None:
        self.ui, self._bench, self._runner, self._cases = ui, bench, runner, cases
        self._plots = Plots(slicer.mrmlScene)
        self._people: dict[str, list[Point]] = {}
        self._subject: str | None = None
        ui.measureComboBox.addItems([title(measure) for measure in MAIN_MEASURES])
        ui.measureComboBox.connect("currentIndexChanged(int)", self._draw)
        ui.personButton.connect("clicked()", lambda: self._fetch(everybody=False))
        ui.cohortButton.connect("clicked()", lambda: self._fetch(everybody=True))
        ui.personReportButton.connect("clicked()", self._save_report)
        ui.tabs.connect("currentChanged(int)", self._on_tab)
        bench.on_shown.append(self._clear)

    def _fetch(self, *, everybody: bool) -> None:
        worklist, case = self._cases.worklist, self._cases.case
        if not (worklist and case and self._cases.save()):
            return
        visits = worklist.cohort.visits
        subject = None if everybody else visits[case.number].subject

        def show(summaries: list[tuple[int, Summary]]) -> None:
            people = defaultdict(list)
            for number, summary in summaries:
                people[visits[number].subject].append(Point.of(visits[number].day, summary))
            self._people, self._subject = {name: in_order(points) for name, points in people.items()}, subject
            notes = list(protocol_notes(self._people[subject])) if subject else []
            if left_out := sum(subject in (None, visit.subject) for visit in visits) - len(summaries):
                notes.append(_("Refused or rejected, and so left out: {count}.").format(count=left_out))
            if everybody:
                notes.append(_("The table and the plot are in {folder}").format(folder=worklist.cohort.folder))
            self.ui.followLabel.text = "\n".join(notes)
            self._draw()

        self._runner.run("summarise", show, folder=str(worklist.cohort.folder), subject=subject)

    def _draw(self, *_cause: object) -> None:
        if not (self._people and self._cases.worklist):
            return
        measure, target = MAIN_MEASURES[self.ui.measureComboBox.currentIndex], self._cases.worklist.cohort.target
        slicer.app.layoutManager().setLayout(layouts.PERSON_LAYOUT if self._subject else layouts.COHORT_LAYOUT)
        if self._subject:
            *charts, table = self._plots.person(self._subject, self._people[self._subject], measure, target)
            layouts.show_table(table)
        else:
            charts = list(self._plots.spaghetti(self._people.values(), measure, target))
        for name, chart in zip(layouts.PLOT_VIEWS, charts, strict=False):
            slicer.mrmlScene.GetSingletonNode(name, "vtkMRMLPlotViewNode").SetPlotChartNodeID(chart.GetID())
        self.ui.personReportButton.enabled = self._subject is not None

    def _on_tab(self, _index: int) -> None:
        if self._people:
            self._bench.show(self._bench.current)

    def _clear(self) -> None:
        self._plots.clear()
        self._people = {}
        self.ui.personReportButton.enabled = False
        self.ui.followLabel.text = "" if self._cases.worklist else _("Open a worklist to follow people across visits.")

    def _save_report(self) -> None:
        worklist, subject = self._cases.worklist, self._subject
        if worklist and subject and (path := dialogs.ask_new_file(_("Save the report"), "visits.html")):
            from CSliceGenLib.study.outputs import person_report

            with self._runner.refusals_shown(), staged(path) as draft:
                draft.write_text(person_report(subject, self._people[subject], worklist.cohort.target), "utf-8")
