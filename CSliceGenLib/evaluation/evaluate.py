"""`cslicegen evaluate`: the generator beside the copied input and a regression on the slice's own areas."""

import json
from collections.abc import Iterator
from pathlib import Path

from PIL import Image
from tqdm import tqdm

from CSliceGenLib.analysis import Analyser
from CSliceGenLib.choices import DEFAULT_VGG
from CSliceGenLib.composition.labels import title
from CSliceGenLib.composition.measures import MAIN_MEASURES, Areas, by_measure
from CSliceGenLib.errors import RefusedError
from CSliceGenLib.evaluation.metrics import Lpips, paper_view, similarity
from CSliceGenLib.evaluation.regression import AreaRegression
from CSliceGenLib.evaluation.sheet import sheet_row, stacked
from CSliceGenLib.evaluation.tables import Score, as_markdown, tabulate
from CSliceGenLib.evaluation.trials import NEAR, Spine, carried_alone, measured, spines
from CSliceGenLib.files import staged
from CSliceGenLib.networks.weights import placed
from CSliceGenLib.training.dataset import DataScan, held_out_people, scans_in
from CSliceGenLib.training.losses.vgg import Vgg

_IMAGE_COLUMNS = {"ssim": ("SSIM", 3), "psnr": ("PSNR (dB)", 2), "lpips": ("LPIPS (VGG-16)", 3)}
_AREA_COLUMNS = {name: (title(name), 1) for name in MAIN_MEASURES} | {"coverage": ("In the 90% interval", 2)}
_MOST_SHEET_ROWS = 8


def _people_to_judge(data: Path, split: str | None, hold_out: int) -> tuple[list[DataScan], list[DataScan]]:
    """The scans that the regression may learn from, and those to evaluate."""
    training = scans_in(data)
    if hold_out:
        held_out = held_out_people((scan.person for scan in training), hold_out)
        return [scan for scan in training if scan.person not in held_out], [
            scan for scan in training if scan.person in held_out
        ]
    return training, scans_in(data, split or "test") or ([] if split else training)


def _errors(areas: Areas, truth: Areas) -> dict[str, float]:
    return {name: abs(areas[name] - truth[name]) for name in MAIN_MEASURES}


def evaluate(
    analyser: Analyser,
    data: Path,
    output: Path,
    target: str,
    split: str | None = None,
    hold_out: int = 0,
    vgg: str = DEFAULT_VGG,
) -> str:
    """Writes evaluation.json and slices.png, and returns the tables as Markdown."""
    analyser.check_target(target)
    lpips, regression = Lpips(placed(Vgg(vgg), analyser.device)), AreaRegression()
    training, judged = _people_to_judge(data, split, hold_out)
    for spine in spines(training if judged else [], analyser, target, "fitting the baseline"):
        try:
            regression.learn(spine, analyser)
        except RefusedError as error:
            tqdm.write(f"a scan of {spine.person} is skipped: {error}")
    rows: list[Image.Image] = []
    refused = 0

    def scores_of(spine: Spine) -> Iterator[Score]:
        nonlocal refused
        real = measured(spine, spine.target, analyser)
        real_view, truth = paper_view(real.axial), real.areas_cm2
        real_features = lpips.features(real_view)
        vertebrae = [index for name, index in spine.sources if name != NEAR]
        shown = vertebrae[len(rows) % len(vertebrae)] if vertebrae and len(rows) < _MOST_SHEET_ROWS else None
        for name, index in spine.sources:
            try:
                result = carried_alone(spine, index, analyser, target)
            except RefusedError as error:
                tqdm.write(f"{name} of {spine.person} is refused: {error}")
                refused += 1
                continue
            for method, made in (("generated", result.generated), ("copy", result.acquired)):
                view = paper_view(made.axial)
                figures = similarity(view, real_view) | _errors(made.areas_cm2, truth)
                figures["lpips"] = lpips.distance(lpips.features(view), real_features)
                if method == "generated" and (ends := result.intervals):
                    inside = [ends[key][0] <= truth[key] <= ends[key][1] for key in MAIN_MEASURES]
                    figures["coverage"] = sum(inside) / len(inside)
                yield Score(spine.person, name, method, figures)
            regressed = by_measure(regression.predict(spine, name, index, result.acquired.tissue_cm2))
            yield Score(spine.person, name, "regression", _errors(regressed, truth))
            if index == shown and name != NEAR:
                rows.append(sheet_row(spine, index, result, real))

    scores = [score for spine in spines(judged, analyser, target, "evaluating") for score in scores_of(spine)]
    if not scores:
        raise RefusedError(f"no scan to evaluate in {data} holds both {target} and another level")
    table, people = tabulate(scores), len({score.person for score in scores})
    facts = {"target": target, "people": people, "refused": refused, "model_version": analyser.models.version}
    with staged(output / "evaluation.json") as draft:
        draft.write_text(json.dumps(facts | {"figures": table}, indent=1), "utf-8")
    if rows:
        with staged(output / "slices.png") as draft:
            stacked(rows).save(draft)
    return "\n\n".join(
        [
            f"Target {target}; {people} people; {refused} slices refused. Brackets: 90% confidence over people.",
            as_markdown(table, _IMAGE_COLUMNS),
            "Mean absolute error in cm2, against the region network's outline of the real slice:",
            as_markdown(table, _AREA_COLUMNS),
        ]
    )
