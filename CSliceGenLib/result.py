"""What an analysis gives. Needs no torch."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from CSliceGenLib import __version__
from CSliceGenLib.composition.cutoffs import Person
from CSliceGenLib.composition.labels import LabelMap
from CSliceGenLib.composition.measures import Intervals, MeasuredSlice
from CSliceGenLib.levels.scale import level_name
from CSliceGenLib.scan.slices import Protocol


class Column(NamedTuple):
    """One of a result's slices, as tables and pictures list them."""

    key: str
    heading: str
    measured: MeasuredSlice
    is_reported: bool

    @property
    def is_synthetic(self) -> bool:
        return self.key == "generated"

    @property
    def caption(self) -> str:
        return self.heading + ", reported" * self.is_reported + ", edited" * self.measured.is_edited


@dataclass(frozen=True, eq=False)
class Result:
    slice: int
    level: float
    level_is_given: bool
    target: str
    acquired: MeasuredSlice
    generated: MeasuredSlice
    interval90_cm2: Intervals | None
    """Of the generated areas as they were before any edit. The paper's generator gives none."""
    uncertainty: LabelMap | None
    """For each generated pixel, the chance in per cent that another kind of tissue belongs there."""
    scanned_target: MeasuredSlice | None
    """The real slice at the target level, where the scan has one and it is not `acquired`."""
    scanned_slice: int | None
    """The number of the real slice at the target level, where there is one."""
    warnings: tuple[str, ...]
    tissue_method: str
    sample: int
    model_version: str
    device: str
    protocol: Protocol = field(default_factory=Protocol)
    person: Person = field(default_factory=Person)
    review: str | None = None
    """`accepted` or `rejected`, once a reader has said."""
    is_regenerated: bool = False
    """Whether a reader made it, to replace the one that a cohort had."""
    origin: str | None = None
    """In a cohort, a digest of the input, settings and weights that made this result."""
    version: str = __version__
    """Of the CSliceGen that made it, whichever one has saved it since."""

    @property
    def columns(self) -> list[Column]:
        columns = [
            Column("acquired", f"Acquired {level_name(self.level)}", self.acquired, self.scanned_slice == self.slice),
            Column("generated", f"Synthetic {self.target}", self.generated, self.scanned_slice is None),
        ]
        if self.scanned_target:
            heading = f"Acquired {self.target} slice {self.scanned_slice}"
            columns.append(Column("scanned_target", heading, self.scanned_target, True))
        return columns

    @property
    def reported_column(self) -> Column:
        return next(column for column in self.columns if column.is_reported)

    @property
    def reported(self) -> MeasuredSlice:
        """The answer at the target level: the real slice if it was scanned, else the generated one."""
        return self.reported_column.measured

    @property
    def reported_source(self) -> str:
        return "generated" if self.scanned_slice is None else "acquired"

    @property
    def is_edited(self) -> bool:
        return any(column.measured.is_edited for column in self.columns)

    @property
    def muscle_class(self) -> str | None:
        return self.person.classify(self.reported.areas_cm2["muscle"], self.target, self.reported_source)

    @property
    def intervals(self) -> Intervals | None:
        """`interval90_cm2`, moved along with any edit of the generated slice."""
        if not (self.interval90_cm2 and self.generated.automatic):
            return self.interval90_cm2
        now, before = self.generated.areas_cm2, self.generated.automatic.areas_cm2
        return {
            measure: (max(0, low + now[measure] - before[measure]), high + now[measure] - before[measure])
            for measure, (low, high) in self.interval90_cm2.items()
        }

    def with_slice(self, key: str, measured: MeasuredSlice) -> "Result":
        return replace(self, **{key: measured})  # type: ignore[arg-type]
