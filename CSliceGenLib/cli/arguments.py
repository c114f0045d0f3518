"""The command line's grammar. Imports nothing heavy, so that `--help` is instant."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from CSliceGenLib import __version__, choices, typed
from CSliceGenLib.errors import RefusedError
from CSliceGenLib.resources import MODEL_NAMES, MODELS, SAMPLE

Parser = argparse.ArgumentParser


def _explained(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    def convert(text: str) -> Any:
        try:
            return parse(text)
        except RefusedError as error:
            raise argparse.ArgumentTypeError(str(error)) from error

    return convert


def _between(kind: type, low: float, high: float = float("inf")) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        if not low <= (value := kind(text)) <= high:
            raise argparse.ArgumentTypeError(f"{text} is not from {low:g} to {high:g}")
        return value

    return number


def _shard(text: str) -> tuple[int, int]:
    number, _, total = text.partition("/")
    if not (number.isdecimal() and total.isdecimal() and 1 <= int(number) <= int(total)):
        raise argparse.ArgumentTypeError("write it as K/N, with K from 1 to N")
    return int(number), int(total)


def _output(command: Parser, meaning: str, metavar: str = "OUT") -> None:
    command.add_argument("-o", "--output", required=True, type=Path, metavar=metavar, help=meaning)


def _device(command: Parser) -> None:
    command.add_argument("--device", default="auto", help="auto (CUDA where there is one), cpu, cuda or cuda:N")


def _target(command: Parser, meaning: str = "") -> None:
    options: dict[str, Any] = {"default": choices.DEFAULT_TARGET, "type": str.upper, "choices": choices.TARGETS}
    command.add_argument("--target", help=f"{meaning}default: %(default)s", **options)


def _vgg(command: Parser, meaning: str) -> None:
    command.add_argument("--vgg", default=choices.DEFAULT_VGG, help=f"{meaning}: a hub name or folder (%(default)s)")


def _series(command: Parser) -> None:
    command.add_argument("--series", type=int, metavar="N", help="which of a folder's series or phases, as listed")


def _inference(command: Parser) -> None:
    _target(command)
    _device(command)
    command.add_argument("--models", default=MODELS, type=Path, metavar="FOLDER", help="from `train`; default: bundled")


def _analysis(command: Parser) -> None:
    _output(command, "the folder for the results")
    _inference(command)
    add = command.add_argument
    add("--tissues", default="hu", choices=choices.TISSUE_METHODS, help="default: the standard HU ranges")
    add("--cutoff", default=choices.DEFAULT_CUTOFF, choices=choices.CUTOFF_NAMES, help="for the muscle index")
    add("--report", action="store_true", help="also write printable HTML reports")
    add("--dicom", action="store_true", help="also write DICOM: the generated image, SEG and SR")


def _one_person(command: Parser) -> None:
    _analysis(command)
    add = command.add_argument
    add("--sample", type=_explained(typed.count), default=0, metavar="N", help="draws another plausible slice")
    add("--height", type=_explained(typed.height_m), help="such as 1.72 or 172cm, for the muscle index")
    add("--sex", type=_explained(typed.sex), help="male or female, for the cut-off")


def _demo(command: Parser) -> None:
    _one_person(command)
    command.set_defaults(inputs=[SAMPLE], slice=None, level=None, series=None)


def _run(command: Parser) -> None:
    add = command.add_argument
    add("inputs", nargs="+", type=Path, metavar="INPUT", help="a DICOM file or folder, NIfTI, NRRD or MetaImage")
    add("--slice", type=int, metavar="K", help="counted from 0; default: the slice nearest the target")
    add("--level", type=_explained(typed.level), metavar="X", help="overrules the estimate: L2, L2/L3, or 2.5")
    _series(command)
    _one_person(command)


def _locate(command: Parser) -> None:
    add = command.add_argument
    add("volume", type=Path, metavar="VOLUME")
    add("--method", default="bpr", choices=choices.SELECTORS, help="default: body-part regression")
    add("--reference", type=Path, metavar="SLICE", help="for registration; default: the sample, carried to the target")
    _series(command)
    _inference(command)


def _cohort(command: Parser) -> None:
    add = command.add_argument
    add("table", type=Path, metavar="TABLE", help="CSV or .xlsx with subject, date and path; or a folder of DICOM")
    add("--shard", type=_shard, metavar="K/N", help="do every Nth scan only; a last run without it writes the table")
    _analysis(command)


def _labels(command: Parser) -> None:
    command.add_argument("results", type=Path, metavar="RESULTS", help="the output of `cohort` or `run`")
    _output(command, "a data folder for `train regions`", "DATA")


def _train(command: Parser) -> None:
    add = command.add_argument
    add("model", choices=("all", *MODEL_NAMES, "paper"))
    add("data", type=Path, metavar="DATA", help="a folder of CT volumes, with or without labels")
    _output(command, "the model folder; an interrupted run resumes there", "MODELS")
    add("--start-from", type=Path, metavar="FOLDER", help="fine-tune the models there, or `bundled`")
    add("--steps", type=_between(int, 1), help="default: each recipe's own")
    add("--batch", type=_between(int, 4, 1024), metavar="SLICES", help="in a step of a U-Net, `level` or `paper`")
    add("--hold-out", type=_between(int, 0), default=0, metavar="PEOPLE", help="keep this many out; report on them")
    add("--seed", type=_between(int, 0, 2**31), default=0)
    add("--checkpoint-every", type=_between(int, 1), default=250, metavar="STEPS")
    add("--workers", type=_between(int, 0, 64), help="processes that draw batches, on Linux; default: 1, GPU 4")
    add("--perceptual", type=_between(float, 0), default=0.0, metavar="WEIGHT", help="of the tensor-train loss")
    add("--self-supervised", action="store_true", help="level: by slice spacing alone; regions: also from whole scans")
    add("--beta", type=_between(float, 0), default=0.0, help="paper: the critic's weight: 0, then 0.01 to fine-tune")
    add("--selector", default="bpr", choices=choices.SELECTORS, help="paper: how target slices are chosen")
    _target(command, "paper: its one target; ")
    add("--resnet", default=choices.DEFAULT_RESNET, help="a ResNet-18's hub name or folder (%(default)s)")
    _vgg(command, "for the perceptual loss")
    _device(command)


def _evaluate(command: Parser) -> None:
    command.add_argument("data", type=Path, metavar="DATA", help="a folder of CT volumes, with or without labels")
    _output(command, "gets evaluation.json and slices.png")
    people = command.add_mutually_exclusive_group()
    people.add_argument("--split", help="of scans.csv; default: test, or every scan where there is no such split")
    people.add_argument("--hold-out", type=_between(int, 0), default=0, metavar="PEOPLE", help="as given to `train`")
    _inference(command)
    _vgg(command, "a VGG-16, for LPIPS")


def _stylize(command: Parser) -> None:
    add = command.add_argument
    _output(command, "gets one picture for each experiment")
    add("--pictures", nargs=2, type=Path, metavar=("CONTENT", "STYLE"), help="default: four pairs from scikit-image")
    add("--size", type=_between(int, 32, 2048), default=160, help="pixels a side (%(default)s)")
    add("--steps", type=_between(int, 1), default=150, help="default: %(default)s; the paper: 2000")
    add("--learning-rate", type=_between(float, 0, 1), default=4e-3, help="default: %(default)s; the paper: 0.0003")
    add("--budget", type=_between(float, 0, 1), default=0.23, metavar="M", help="the most to keep (%(default)s)")
    _vgg(command, "the paper's is timm/vgg19.tv_in1k")
    _device(command)


_COMMANDS = {
    "demo": (_demo, "run on the bundled sample slice"),
    "run": (_run, "generate the target level and measure both slices"),
    "locate": (_locate, "print the slice of a volume that is nearest the target"),
    "cohort": (_cohort, "run many people's visits into one table"),
    "labels": (_labels, "export corrected slices as training labels"),
    "train": (_train, "train or fine-tune models"),
    "evaluate": (_evaluate, "score models against real target slices and two baselines"),
    "stylize": (_stylize, "compare the tensor-train perceptual loss with the dense one"),
}


def parser() -> Parser:
    top = Parser(
        prog="cslicegen",
        description="Carries an abdominal CT slice to a target vertebral level and measures muscle and fat. "
        "For research use.",
    )
    top.add_argument("--version", action="version", version=__version__)
    commands = top.add_subparsers(dest="command", required=True)
    for name, (declare, meaning) in _COMMANDS.items():
        declare(commands.add_parser(name, help=meaning, description=meaning))
    return top
