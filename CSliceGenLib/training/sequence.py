"""Recipes run in order into one model folder, which `run --models` can use at every moment."""

import shutil
from dataclasses import replace
from importlib import import_module

import torch
from tqdm import tqdm

from CSliceGenLib.errors import RefusedError
from CSliceGenLib.files import staged
from CSliceGenLib.networks.weights import weights_path
from CSliceGenLib.resources import MODEL_NAMES, MODELS, OUTLINER_NAMES, PAPER_MODEL_NAMES
from CSliceGenLib.training import processes
from CSliceGenLib.training.dataset import labelled_slices
from CSliceGenLib.training.run import Run


def train(recipe: str, run: Run) -> None:
    """`recipe` is a model's name, or `all` for every model of the shipped kind."""
    if not run.data.is_dir():
        raise RefusedError(f"there is no folder {run.data}")
    if run.models.resolve() in (MODELS, run.start_from and run.start_from.resolve()):
        raise RefusedError("train into a folder of its own, so that the models it starts from stay as they are")
    names = [recipe]
    if recipe == "all":
        names = [name for name in MODEL_NAMES if name not in OUTLINER_NAMES or labelled_slices(run.data)]
    recipes = [import_module(f"CSliceGenLib.training.recipes.{name}") for name in names]  # fails before any writing
    with processes.joined(run.device) as device:
        if processes.rank() == 0:
            _complete_folder(recipe, run)
        for module in recipes:
            processes.wait_for_all()
            torch.manual_seed(run.seed)
            module.train(replace(run, device=device))


def _complete_folder(recipe: str, run: Run) -> None:
    """Models that the folder lacks are copied in: the recipes label their data with them."""
    has_paper, has_layout = (weights_path(run.models, name).exists() for name in ("paper", "layout"))
    if (has_layout and recipe == "paper") or (has_paper and recipe not in PAPER_MODEL_NAMES):
        raise RefusedError(f"{run.models} holds the other kind of generator: train into another folder")
    for name in PAPER_MODEL_NAMES[:-1] if has_paper or recipe == "paper" else MODEL_NAMES:
        folders = (folder for folder in (run.models, run.start_from, MODELS) if folder)
        holder = next((folder for folder in folders if weights_path(folder, name).exists()), run.models)
        if holder != run.models:
            with staged(weights_path(run.models, name)) as draft:
                shutil.copyfile(weights_path(holder, name), draft)
            tqdm.write(f"{name}: copied from {holder}")
