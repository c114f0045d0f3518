"""The Measure tab: tissue ranges, the person's details, and results out."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import ctk
import slicer
from slicer.i18n import tr as _

from CSliceGenLib.choices import CUTOFF_NAMES, TISSUE_METHODS
from CSliceGenLib.composition.cutoffs import CUTOFFS, Person
from CSliceGenLib.panel import dialogs
from CSliceGenLib.panel.runner import Runner
from CSliceGenLib.panel.workbench import Workbench
from CSliceGenLib.panel.worklist_section import WorklistSection
from CSliceGenLib.progress import Progress
from CSliceGenLib.scene.results import ResultNodes

_SEXES = (None, "female", "male")


def _new_folder(parent: Path, name: str) -> Path:
    names = (name if number == 1 else f"{name}-{number}" for number in count(1))
    return next(parent / name for name in names if not (parent / name).exists())


def _files_of(volume: Any) -> list[Path]:
    """Those that the volume was loaded from, through the DICOM database or directly."""
    if instances := (volume.GetAttribute("DICOM.instanceUIDs") or "").split():
        database = getattr(slicer, "dicomDatabase", None)
        names = [database.fileForInstance(uid) for uid in instances] if database else []
    else:
        storage = volume.GetStorageNode()
        names = (
            [storage.GetFileName(), *map(storage.GetNthFileName, range(storage.GetNumberOfFileNames()))]
            if storage
            else []
        )
    return sorted({Path(name) for name in names if name and Path(name).is_file()})


class MeasureSection:
    def __init__(self, ui: Any, bench: Workbench, runner: Runner, worklist: WorklistSection) -> None:
        self.ui, self._bench, self._runner, self._worklist = ui, bench, runner, worklist
        self._is_filling = False
        ui.modelsPathEdit.filters = ctk.ctkPathLineEdit.Dirs
        ui.cutoffComboBox.addItems([f"{CUTOFFS[name].name}, {CUTOFFS[name].citation}" for name in CUTOFF_NAMES])
        ui.heightSpinBox.connect("valueChanged(int)", self._on_person)
        for choice in (ui.sexComboBox, ui.cutoffComboBox):
            choice.connect("currentIndexChanged(int)", self._on_person)
        ui.saveButton.connect("clicked()", lambda: self._export(_("Save the result in"), self._save))
        ui.dicomButton.connect("clicked()", lambda: self._export(_("Write DICOM in"), self._save_dicom))
        ui.labelsButton.connect("clicked()", lambda: self._export(_("Add training labels to"), self._save_labels))
        bench.on_shown.append(self._on_shown)

    @property
    def tissues(self) -> str:
        return TISSUE_METHODS[self.ui.tissueComboBox.currentIndex]

    @property
    def person(self) -> Person:
        ui, known = self.ui, self._bench.current.result.person if self._bench.current else Person()
        height_m = ui.heightSpinBox.value / 100 if ui.heightSpinBox.value > ui.heightSpinBox.minimum else None
        if known.height_m and height_m == round(100 * known.height_m) / 100:
            height_m = known.height_m  # the box shows whole centimetres
        return Person(
            height_m, _SEXES[ui.sexComboBox.currentIndex], known.weight_kg, CUTOFF_NAMES[ui.cutoffComboBox.currentIndex]
        )

    def _on_shown(self) -> None:
        """Without a result the details are cleared: the next scan may be another person's."""
        ui, nodes = self.ui, self._bench.current
        person = nodes.result.person if nodes else Person(cutoff=self.person.cutoff)
        self._is_filling = True
        ui.heightSpinBox.value = round(100 * (person.height_m or 0))
        ui.sexComboBox.currentIndex = _SEXES.index(person.sex)
        ui.cutoffComboBox.currentIndex = CUTOFF_NAMES.index(person.cutoff)
        self._is_filling = False
        for button in (ui.saveButton, ui.dicomButton, ui.labelsButton):
            button.enabled = nodes is not None

    def _on_person(self, *_cause: object) -> None:
        if (nodes := self._bench.current) and not self._is_filling:
            self._bench.update(nodes, replace(nodes.result, person=self.person))

    def _export(self, caption: str, write: Callable[[ResultNodes, Path, Progress], str]) -> None:
        self._bench.follow_edits()
        if (
            (nodes := self._bench.current)
            and self._runner.ensure_packages()
            and (folder := dialogs.ask_folder(caption))
        ):
            with self._runner.waited_for() as progress:
                self._runner.say(write(nodes, folder, progress))

    def _save(self, nodes: ResultNodes, parent: Path, _progress: Progress) -> str:
        from CSliceGenLib.export.folder import write_result

        folder = _new_folder(parent, f"CSliceGen-{nodes.result.target}")
        write_result(nodes.result, folder, report=True)
        nodes.note_saved()
        return _("Saved in {folder}").format(folder=folder)

    def _save_dicom(self, nodes: ResultNodes, parent: Path, progress: Progress) -> str:
        from CSliceGenLib.errors import RefusedError
        from CSliceGenLib.export.dicom import write_dicom
        from CSliceGenLib.export.dicom.source import NEEDS_DICOM
        from CSliceGenLib.scan.dicom_series import read_dicom
        from CSliceGenLib.scan.reading import is_image_file

        visit = self._worklist.visit_of(nodes)
        files = _files_of(nodes.source) if nodes.source else []
        if not visit and (not files or any(map(is_image_file, files))):
            raise RefusedError(NEEDS_DICOM)
        folder = _new_folder(parent, f"CSliceGen-{nodes.result.target}-DICOM")
        scan = visit.source.read(progress) if visit else read_dicom(files, progress=progress)
        write_dicom(nodes.result, scan, folder)
        return _("Saved in {folder}").format(folder=folder)

    def _save_labels(self, _nodes: ResultNodes, folder: Path, progress: Progress) -> str:
        from CSliceGenLib.export.labels import write_labels

        loose = [
            (nodes.source.GetName() if nodes.source else nodes.table.GetName(), nodes.result)
            for nodes in sorted(self._bench.results, key=lambda nodes: nodes is self._bench.current)
            if not self._worklist.visit_of(nodes)
        ]
        written = write_labels([*loose, *self._worklist.worked_on(progress)], folder)
        return _("{count} corrected slices are in {folder}").format(count=written, folder=folder)
