"""The commands that need the `train` extra. Each returns the exit code."""

import sys
from argparse import Namespace
from dataclasses import fields
from typing import Any

from CSliceGenLib.cli.reporting import library_messages_hidden
from CSliceGenLib.errors import RefusedError
from CSliceGenLib.networks.device import choose_device
from CSliceGenLib.resources import MODELS

_WORKERS = {"cpu": 1, "cuda": 4}


def train(options: Namespace) -> int:
    from CSliceGenLib.training import sequence
    from CSliceGenLib.training.run import Run

    start = MODELS if str(options.start_from) == "bundled" else options.start_from
    device, can_fork = choose_device(options.device), sys.platform == "linux"
    if options.workers and not can_fork:
        raise RefusedError("--workers needs Linux")
    given: dict[str, Any] = vars(options) | {
        "models": options.output,
        "device": device,
        "workers": _WORKERS[device.type] * can_fork if options.workers is None else options.workers,
        "start_from": start,
    }
    sequence.train(options.model, Run(**{field.name: given[field.name] for field in fields(Run)}))
    return 0


def evaluate(options: Namespace) -> int:
    from CSliceGenLib.analysis import Analyser
    from CSliceGenLib.evaluation.evaluate import evaluate

    analyser = Analyser(options.device, options.models)
    with library_messages_hidden():
        people = options.split, options.hold_out
        print(evaluate(analyser, options.data, options.output, options.target, *people, options.vgg))
    return 0


def stylize(options: Namespace) -> int:
    from CSliceGenLib.evaluation.style_transfer import Settings, bundled_experiments, own_experiment, stylize
    from CSliceGenLib.networks.weights import placed
    from CSliceGenLib.training.losses.vgg import Vgg

    experiments = [own_experiment(*options.pictures)] if options.pictures else list(bundled_experiments())
    settings = Settings(options.size, options.steps, options.learning_rate, options.budget)
    print(stylize(placed(Vgg(options.vgg), choose_device(options.device)), experiments, settings, options.output))
    return 0
