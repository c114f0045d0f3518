"""The muscle index, and published limits for it. They hold for an acquired slice at L3 only."""

from dataclasses import dataclass

from CSliceGenLib.choices import DEFAULT_CUTOFF
from CSliceGenLib.errors import RefusedError
from CSliceGenLib.typed import HEIGHT_RANGE_M


@dataclass(frozen=True)
class Cutoff:
    name: str
    citation: str
    index_cm2_m2: dict[str, float]
    """By sex."""


CUTOFFS = {
    "derstine": Cutoff("Derstine 2018", "Sci Rep 8:11369", {"male": 45.4, "female": 34.4}),
    "van-der-werf": Cutoff("van der Werf 2018", "Eur J Clin Nutr 72:288", {"male": 41.6, "female": 32.0}),
}


@dataclass(frozen=True)
class Person:
    height_m: float | None = None
    sex: str | None = None
    weight_kg: float | None = None
    cutoff: str = DEFAULT_CUTOFF

    def __post_init__(self) -> None:
        if self.height_m is not None and not HEIGHT_RANGE_M[0] <= self.height_m <= HEIGHT_RANGE_M[1]:
            raise RefusedError(
                "the height must be from {:g} to {:g} m, not {:g}".format(*HEIGHT_RANGE_M, self.height_m)
            )
        if self.sex not in (None, "male", "female"):
            raise RefusedError(f"the sex must be male or female, not {self.sex!r}")
        if self.cutoff not in CUTOFFS:
            raise RefusedError(f"the cut-off must be {' or '.join(CUTOFFS)}, not {self.cutoff!r}")

    def muscle_index(self, muscle_cm2: float) -> float | None:
        return muscle_cm2 / self.height_m**2 if self.height_m else None

    def classify(self, muscle_cm2: float, level: str, source: str) -> str | None:
        """Not a diagnosis: sarcopenia needs low function as well as low mass."""
        index, cutoff = self.muscle_index(muscle_cm2), CUTOFFS[self.cutoff]
        if index is None or self.sex is None or (level, source) != ("L3", "acquired"):
            return None
        limit = cutoff.index_cm2_m2[self.sex]
        return (
            f"{'below' if index < limit else 'not below'} the cut-off of {limit:g} ({cutoff.name}, {cutoff.citation})"
        )
