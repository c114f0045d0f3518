"""The Worklist tab. One case is in the scene at a time, and is saved to its result folder as it changes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import qt
import slicer
from slicer.i18n import tr as _

from CSliceGenLib.choices import CUTOFF_NAMES, TISSUE_METHODS
from CSliceGenLib.panel import dialogs
from CSliceGenLib.panel.deferred import Deferred
from CSliceGenLib.panel.runner import Runner
from CSliceGenLib.panel.workbench import Workbench
from CSliceGenLib.progress import Progress
from CSliceGenLib.result import Result
from CSliceGenLib.scene.results import ResultNodes, remove_node
from CSliceGenLib.scene.volumes import add_scan_volume

if TYPE_CHECKING:
    from CSliceGenLib.study.visit import Visit
    from CSliceGenLib.study.worklist import Worklist

_SAVE_AFTER_MS = 1500


@dataclass
class Case:
    number: int
    nodes: ResultNodes | None = None
    saved: Result | None = None
    volume: Any = None


class WorklistSection:
    def __init__(self, ui: Any, bench: Workbench, runner: Runner) -> None:
        self.ui, self._bench, self._runner = ui, bench, runner
        self.worklist: Worklist | None = None
        self.case: Case | None = None
        self._saver = Deferred(self.save, _SAVE_AFTER_MS)
        self.shortcuts = []
        for button, keys, action in (
            (ui.previousButton, "Alt+Left", partial(self._step, -1)),
            (ui.nextButton, "Alt+Right", partial(self._step, 1)),
            (ui.acceptButton, "Alt+Up", partial(self._review, "accepted")),
            (ui.rejectButton, "Alt+Down", partial(self._review, "rejected")),
        ):
            button.connect("clicked()", lambda action=action: action())
            shortcut = qt.QShortcut(qt.QKeySequence(keys), ui.tabs)  # active while the panel is on screen
            shortcut.connect("activated()", button.click)
            self.shortcuts.append(shortcut)
        ui.openFolderButton.connect(
            "clicked()", lambda: self.open(dialogs.ask_folder(_("Scans, or a cohort's output")))
        )
        ui.openTableButton.connect(
            "clicked()", lambda: self.open(dialogs.ask_file(_("A cohort's table"), "*.csv *.tsv *.txt *.xlsx"))
        )
        ui.closeWorklistButton.connect("clicked()", self._close_and_update_table)
        ui.wholeScanButton.connect("clicked()", self.load_scan)
        ui.doubtfulCheckBox.connect("toggled(bool)", self._list_cases)
        ui.caseList.connect("currentRowChanged(int)", self._on_row)
        bench.on_changed.append(self._saver.soon)
        bench.on_shown.append(self._update_buttons)

    def visit_of(self, nodes: ResultNodes | None) -> "Visit | None":
        is_case = self.worklist and self.case and nodes and nodes is self.case.nodes
        return self.worklist.cohort.visits[self.case.number] if self.worklist and self.case and is_case else None

    def worked_on(self, progress: Progress) -> Iterable[tuple[str, Result]]:
        from CSliceGenLib.export.labels import worked_on

        self.save()
        return worked_on(self.worklist.cohort.folders(), progress) if self.worklist else []

    def open(self, listing: Path | None) -> None:
        """A table's or a folder's results go beside it."""
        if not (listing and self._runner.ensure_packages() and self.close()):
            return
        from CSliceGenLib.study.cohort import PLAN, Cohort

        beside = listing.with_name(f"{listing.stem if listing.is_file() else listing.name}-results")
        own = listing if listing.is_dir() else listing.parent if listing.stem == "cohort" else beside
        with self._runner.refusals_shown():
            if (own / PLAN).exists() and own != beside:
                self._start(own)
                return
            ui, earlier = self.ui, Cohort.open(beside) if (beside / PLAN).exists() else None
            self._runner.run(
                "plan",
                lambda _nothing: self._start(beside),
                listing=str(listing),
                folder=str(beside),
                target=earlier.target if earlier else ui.targetComboBox.currentText,
                tissues=earlier.tissues if earlier else TISSUE_METHODS[ui.tissueComboBox.currentIndex],
                cutoff=CUTOFF_NAMES[ui.cutoffComboBox.currentIndex],
            )

    def close(self) -> bool:
        """False if the open case could not be saved; it then stays."""
        if not self._leave_case():
            return False
        self.worklist = None
        self._list_cases()
        return True

    def save(self) -> bool:
        self._bench.follow_edits()
        self._saver.cancel()
        case = self.case
        if not (self.worklist and case and case.nodes) or case.nodes.result is case.saved:
            return True
        try:
            self.worklist.save(case.number, case.nodes.result)
        except OSError as error:
            self._runner.say(_("This case is NOT saved: {reason}.").format(reason=error), is_alarm=True)
            return False
        case.saved = case.nodes.result
        self._label(case.number)
        return True

    def load_scan(self) -> None:
        case = self.case
        if not (self.worklist and case and case.nodes):
            return
        with self._runner.waited_for() as progress:
            if not (case.volume and case.volume.GetScene()):
                visit = self.worklist.cohort.visits[case.number]
                name = f"{visit.subject} {visit.day or ''}".strip()
                volume = add_scan_volume(slicer.mrmlScene, visit.source.read(progress), name, progress)
                case.volume = case.nodes.source = volume
            self.ui.volumeSelector.setCurrentNode(case.volume)

    def take(self, result: Result, source: Any) -> bool:
        """A result from the case's own scan becomes the case's. Returns whether this was one."""
        case = self.case
        if not (self.worklist and case and case.nodes and source is case.volume):
            return False
        self._bench.follow_edits()
        old = case.nodes
        case.saved, kept = self.worklist.replace(case.number, old.result, result)
        case.nodes = self._bench.add(case.saved, source)
        self._bench.remove(old)
        self._bench.show(case.nodes)
        self._label(case.number)
        if kept:
            note = _("The earlier result is kept, with its corrections, in {folder}").format(folder=kept)
            self._runner.say(f"{self.ui.messageLabel.text}\n{note}")
        return True

    def _close_and_update_table(self) -> None:
        cohort = self.worklist.cohort if self.worklist else None
        if self.close() and cohort and cohort.refusals is not None and not (cohort.folder / "cohort.csv").exists():
            done = _("The table in {folder} is up to date.").format(folder=cohort.folder)
            self._runner.run(
                "summarise", lambda _summaries: self._runner.say(done), folder=str(cohort.folder), subject=None
            )

    def _start(self, folder: Path) -> None:
        from CSliceGenLib.study.worklist import Worklist

        self.worklist = Worklist(folder)
        self.ui.targetComboBox.currentText = self.worklist.cohort.target
        self.ui.tissueComboBox.currentIndex = TISSUE_METHODS.index(self.worklist.cohort.tissues)
        self._list_cases()
        self._open_case(self.worklist.place)

    def _list_cases(self, *_cause: object) -> None:
        cases = self.ui.caseList
        cases.blockSignals(True)
        cases.clear()
        if self.worklist:
            self.worklist.sort(doubtful_first=self.ui.doubtfulCheckBox.checked)
            cases.addItems([self._text(self.worklist, number) for number in self.worklist.order])
        cases.blockSignals(False)
        self._update_buttons()

    @staticmethod
    def _text(worklist: "Worklist", number: int) -> str:
        visit = worklist.cohort.visits[number]
        return "    ".join([visit.subject, str(visit.day or visit.listed_as), worklist.status(number)])

    def _label(self, number: int) -> None:
        if self.worklist:
            self.ui.caseList.item(self.worklist.order.index(number)).setText(self._text(self.worklist, number))

    def _on_row(self, row: int) -> None:
        if self.worklist and row >= 0:
            self._open_case(self.worklist.order[row])

    def _step(self, step: int) -> None:
        if self.worklist and self.case and (number := self.worklist.beside(self.case.number, step)) is not None:
            self._open_case(number)

    def _review(self, verdict: str) -> None:
        if self.case and self.case.nodes:
            self._bench.follow_edits()
            self._bench.update(self.case.nodes, replace(self.case.nodes.result, review=verdict))
            if self.save():
                self._step(1)

    def _leave_case(self) -> bool:
        if not self.save():
            self._update_buttons()
            return False
        case, self.case = self.case, None
        if case:
            self._runner.drop()
            self.ui.volumeSelector.setCurrentNode(None)
            if case.nodes:
                self._bench.remove(case.nodes)
            if case.volume and case.volume.GetScene():
                remove_node(case.volume)
        return True

    def _open_case(self, number: int) -> None:
        worklist = self.worklist
        if not (worklist and self._leave_case()):
            return
        self.ui.volumeSelector.setCurrentNode(None)
        self._bench.show(None)
        case = self.case = Case(number)
        worklist.remember(number)
        self._update_buttons()
        name = worklist.cohort.visits[number].name

        def refuse(reason: str) -> None:
            worklist.refusals[name] = reason
            self._runner.refuse(reason)
            self._label(number)

        def show(*_nothing: object) -> None:
            from CSliceGenLib.export.folder import read_result

            worklist.refusals.pop(name, None)
            case.saved = read_result(worklist.folder(number))
            case.nodes = self._bench.add(case.saved)
            self._bench.show(case.nodes)
            self._label(number)
            if worklist.cohort.refusals is None and (following := worklist.beside(number, 1)) is not None:
                self._runner.run_when_idle("prepare", folder=str(worklist.cohort.folder), number=following)

        if worklist.cohort.refusals is None:
            self._runner.run("prepare", show, on_error=refuse, folder=str(worklist.cohort.folder), number=number)
        elif name in worklist.refusals:
            refuse(worklist.refusals[name])
        else:
            with self._runner.refusals_shown():
                show()

    def _update_buttons(self) -> None:
        ui, worklist, case = self.ui, self.worklist, self.case
        for widget in (ui.targetComboBox, ui.tissueComboBox):
            widget.enabled = worklist is None  # one cohort, one target and one method
        for widget in (ui.closeWorklistButton, ui.doubtfulCheckBox, ui.followTab):
            widget.enabled = worklist is not None
        for button, step in ((ui.previousButton, -1), (ui.nextButton, 1)):
            button.enabled = bool(worklist and case and worklist.beside(case.number, step) is not None)
        for button in (ui.acceptButton, ui.rejectButton, ui.wholeScanButton):
            button.enabled = self.visit_of(self._bench.current) is not None
        ui.caseList.blockSignals(True)
        ui.caseList.currentRow = worklist.order.index(case.number) if worklist and case else -1
        ui.caseList.blockSignals(False)
