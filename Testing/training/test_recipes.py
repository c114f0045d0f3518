import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from scipy import ndimage
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from CSliceGenLib import Analyser, RefusedError, read_scan
from CSliceGenLib.cli.main import main
from CSliceGenLib.composition.labels import Region
from CSliceGenLib.export.labels import write_labels
from CSliceGenLib.generation.description import describe
from CSliceGenLib.networks.canvas import FramedSlice, sample, to_tone
from CSliceGenLib.resources import MODELS, SAMPLE
from CSliceGenLib.training import augment
from CSliceGenLib.training.pairs import fixed_pairs
from CSliceGenLib.training.recipes import layout
from CSliceGenLib.training.recipes.level import self_supervised_losses
from CSliceGenLib.training.recipes.paper import critic_loss, divergence
from CSliceGenLib.training.recipes.regions import wall_tissue_dice
from CSliceGenLib.training.run import Run
from CSliceGenLib.training.slice_store import stored_scans
from Testing.making import corrected


@pytest.fixture(scope="module")
def prepared(volumes, tmp_path_factory):
    """A model folder whose scans are already outlined."""
    folder = tmp_path_factory.mktemp("prepared")
    assert main(["train", "areas", str(volumes), "-o", str(folder), "--start-from", "bundled"]) == 0
    return folder


@pytest.fixture
def train(volumes, prepared, tmp_path):
    def run(recipe, *options, into="models", just_arguments=False):
        shutil.copytree(prepared / "work", tmp_path / into / "work", dirs_exist_ok=True)
        arguments = ["train", recipe, str(volumes), "-o", str(tmp_path / into), "--device", "cpu", *map(str, options)]
        return arguments if just_arguments else main(arguments)

    return run


def weights(folder, name):
    return torch.cat([value.flatten().float() for value in load_file(folder / f"{name}.safetensors").values()])


def test_a_review_passes_over_the_chest_of_a_person_whose_abdomen_was_skipped(volumes, prepared):
    cpu = torch.device("cpu")
    first, second, *_ = stored_scans(Run(volumes, prepared, cpu)).training
    chest = replace(first, is_beyond=True)
    assert torch.equal(fixed_pairs([chest], [chest, second], cpu).target, fixed_pairs([second], [], cpu).target)


def test_fine_tuning_on_unlabelled_volumes_is_killed_resumes_and_runs(train, tmp_path, capsys):
    options = ("--start-from", "bundled", "--steps", 8, "--checkpoint-every", 2)
    checkpoint = tmp_path / "killed" / "work" / "layout.checkpoint"
    arguments = train("layout", *options, into="killed", just_arguments=True)
    with subprocess.Popen([sys.executable, "-m", "CSliceGenLib", *arguments]) as process:
        while not checkpoint.exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    assert 2 <= torch.load(checkpoint, weights_only=True)["step"] < 8
    assert train("layout", *options, into="killed") == train("layout", *options, "--workers", 0, into="whole") == 0

    printed = capsys.readouterr().out
    assert "resuming after step" in printed
    assert "damaged.nii.gz is skipped: the file is damaged" in printed
    assert torch.equal(weights(tmp_path / "killed", "layout"), weights(tmp_path / "whole", "layout"))
    assert not torch.equal(weights(tmp_path / "killed", "layout"), weights(MODELS, "layout"))
    curves = EventAccumulator(str(tmp_path / "whole" / "work" / "curves" / "layout")).Reload()
    assert [event.step for event in curves.Scalars("layout/tone")] == [2, 4, 6, 8]
    assert curves.Tags()["images"] == ["layout"]
    assert main(["run", str(SAMPLE), "--models", str(tmp_path / "killed"), "-o", str(tmp_path / "out")]) == 0
    assert train("layout", *options, "--seed", 1, into="killed") == 1
    assert "'seed': 0" in capsys.readouterr().err


def test_two_processes_train_one_model_from_batches_of_their_own(train, tmp_path):
    options = ("--start-from", "bundled", "--steps", 2)
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--nproc-per-node",
        "2",
        "-m",
        "CSliceGenLib",
    ]
    arguments = train("painter", *options, into="two", just_arguments=True)
    printed = subprocess.check_output([*launch, *arguments], text=True)
    assert printed.count("painter step 2") == 1
    moved = (weights(tmp_path / "two", "painter") - weights(MODELS, "painter")).abs()
    assert moved.max() > 0
    assert moved.median() < 1e-3


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("recipe", ["level", "count", "layout", "painter"])
def test_cuda_trains_weights_that_the_cpu_runs(train, tmp_path, recipe, result):
    assert train(recipe, "--start-from", "bundled", "--steps", 3, "--device", "cuda") == 0
    assert not torch.equal(weights(tmp_path / "models", recipe), weights(MODELS, recipe))
    tuned = Analyser("cpu", tmp_path / "models").analyse(read_scan(SAMPLE), level=result.level)
    assert tuned.generated.tissue_cm2 == pytest.approx(result.generated.tissue_cm2, rel=0.15, abs=3)


def test_the_batch_has_the_size_that_was_asked_for(train, monkeypatch):
    sizes, losses = [], layout._losses
    monkeypatch.setattr(layout, "_losses", lambda net, pairs: sizes.append(len(pairs.source)) or losses(net, pairs))
    assert train("layout", "--steps", 2, "--batch", 5) == 0
    assert sizes == [5, 5]


def test_the_painter_trains_with_the_compressed_loss(train, tmp_path, capsys):
    assert train("painter", "--start-from", "bundled", "--steps", 1, "--perceptual", 0.1, "--hold-out", 1) == 0
    assert "perceptual" in capsys.readouterr().out
    assert list((tmp_path / "models" / "work" / "features").iterdir())


@pytest.mark.parametrize("options", [("--beta", 0, "--selector", "registration"), ("--beta", 0.01)])
def test_a_checkpoint_of_the_papers_recipe_has_one_target_and_no_intervals(train, tmp_path, capsys, options):
    assert train("paper", "--steps", 2, "--target", "L2", *options) == 0
    assert ("critic" in capsys.readouterr().out) == (options[1] > 0)
    command = ["run", str(SAMPLE), "--models", str(tmp_path / "models"), "-o", str(tmp_path), "--report"]
    assert main([*command, "--target", "L2"]) == 0
    assert json.loads((tmp_path / "explicit_VR-UN" / "result.json").read_text())["generated"]["interval90_cm2"] is None
    assert main(command) == 1
    assert "trained for L2 alone" in capsys.readouterr().err
    assert train("layout") == 1
    assert "other kind of generator" in capsys.readouterr().err


def test_self_supervised_regression_lands_on_the_vertebral_scale(train, tmp_path, result):
    assert train("level", "--self-supervised", "--start-from", "bundled", "--steps", 2) == 0
    analyser = Analyser("cpu", tmp_path / "models")
    assert not analyser.models.level.network.phase.weight.any()
    assert analyser.survey(read_scan(SAMPLE)).levels[0] == pytest.approx(result.level, abs=0.8)


def test_self_supervision_wants_scores_that_follow_distance_from_any_zero():
    z_mm, upright = torch.tensor([0.0, -33, -66, -132]), torch.ones(4)
    right, shifted, backwards, squeezed = (
        self_supervised_losses(scores, z_mm, upright)
        for scores in (-z_mm / 33.26, 7 - z_mm / 33.26, z_mm / 33, -z_mm / 99)
    )
    assert right["distance"] < 1e-6
    assert shifted["order"] == pytest.approx(float(right["order"]), abs=1e-6)
    assert backwards["order"] > 100 * right["order"]
    assert squeezed["distance"] > 0.5


def test_corrections_become_labels_that_the_region_network_fine_tunes_on(result, tmp_path):
    edited = result.with_slice("acquired", corrected(result.acquired))
    assert write_labels([("007", edited), ("007", edited), ("8", result)], tmp_path / "labels") == 2
    assert len(list((tmp_path / "labels" / "slices").iterdir())) == 2
    assert (
        main(
            [
                "train",
                "regions",
                str(tmp_path / "labels"),
                "-o",
                str(tmp_path / "m"),
                "--start-from",
                "bundled",
                "--steps",
                "2",
            ]
        )
        == 0
    )
    (store,) = (tmp_path / "m" / "work" / "slices").iterdir()
    assert np.array_equal(np.load(store / "regions.npy")[0], edited.acquired.regions)
    with pytest.raises(RefusedError, match="no acquired slice has been corrected"):
        write_labels([("8", result.with_slice("generated", corrected(result.generated)))], tmp_path / "none")


def test_self_supervised_regions_learn_from_the_scans_too(volumes, prepared, result, tmp_path):
    data = shutil.copytree(volumes, tmp_path / "data", copy_function=os.symlink)
    write_labels([("007", result.with_slice("acquired", corrected(result.acquired)))], data)
    for name, options in (("plain", []), ("self", ["--self-supervised"])):
        shutil.copytree(prepared / "work", tmp_path / name / "work")
        assert main(["train", "regions", str(data), "-o", str(tmp_path / name), "--steps", "1", *options]) == 0
    assert not torch.equal(weights(tmp_path / "plain", "regions"), weights(tmp_path / "self", "regions"))


def test_a_sliver_of_fat_at_the_walls_edge_counts_against_the_intermuscular_fat_alone():
    hu, regions = torch.full((1, 1, 100, 100), -100.0), torch.full((1, 1, 100, 100), Region.SUBCUTANEOUS)
    regions[..., 50:], hu[..., 50:94] = Region.MUSCLE_WALL, 50
    wall = (regions == Region.MUSCLE_WALL).float()
    assert wall_tissue_dice(wall, regions, to_tone(hu)).tolist() == [[1, 1]]
    wall[..., 44:] = 1
    assert wall_tissue_dice(wall, regions, to_tone(hu)).tolist() == [[pytest.approx(0.7), 1]]


def test_the_edge_network_learns_where_a_reader_puts_the_walls_border(result, tmp_path):
    wall = result.acquired.regions == Region.MUSCLE_WALL
    thinner = np.where(wall & ndimage.binary_dilation(result.acquired.regions == 1), 1, result.acquired.regions)
    write_labels([("007", result.with_slice("acquired", result.acquired.edited(thinner)))], tmp_path / "labels")
    assert main(["train", "edges", str(tmp_path / "labels"), "-o", str(tmp_path / "m"), "--steps", "250"]) == 0
    learnt = Analyser("cpu", tmp_path / "m").analyse(read_scan(SAMPLE)).acquired.regions
    assert (learnt != thinner).sum() < 0.6 * (result.acquired.regions != thinner).sum()


def test_fine_tuned_areas_stay_near_the_model_that_they_start_from(prepared, result):
    tuned = Analyser("cpu", prepared).analyse(read_scan(SAMPLE))
    assert tuned.model_version != result.model_version
    assert tuned.generated.tissue_cm2 == pytest.approx(result.generated.tissue_cm2, rel=0.15, abs=3)


def test_a_fresh_shape_model_learns_the_change_that_its_scans_show(train, tmp_path, analyser, result):
    assert train("shape") == 0
    own = describe(FramedSlice.of(result.acquired.axial), result.acquired)
    shown, learnt = (
        one.models.generator.shape.forecast(own, 1.0, 4).numbers
        for one in (analyser, Analyser("cpu", tmp_path / "models"))
    )
    assert (learnt - shown).norm() < 0.6 * (own.shape.numbers - shown).norm()


def test_a_fresh_count_network_learns_the_levels_of_its_scans(train, tmp_path, analyser, volumes):
    assert train("count", "--steps", 200) == 0
    scan = read_scan(volumes / "person1.nii.gz")
    tones = [FramedSlice.of(scan.slice(index)).tone for index in (1, 7, 16)]
    counted = Analyser("cpu", tmp_path / "models").models.level.count(tones)
    assert counted == pytest.approx(analyser.survey(scan).levels[[1, 7, 16]], abs=0.6)


def test_the_papers_divergence_and_critic_loss_have_their_textbook_values():
    mean, log_variance = torch.randn(2, 3, 5)
    normal = torch.distributions.Normal
    expected = torch.distributions.kl_divergence(normal(mean, (log_variance / 2).exp()), normal(0, 1)).sum(dim=1)
    torch.testing.assert_close(divergence(mean, log_variance), expected)
    real, fake = torch.ones(2, 1, 2, 2), torch.zeros(2, 1, 2, 2)
    assert critic_loss(lambda images: images.sum(dim=(1, 2, 3)), real, fake) == pytest.approx(0 - 4 + 10 * (2 - 1) ** 2)


def test_augmentation_is_undone():
    torch.manual_seed(0)
    image, pose = augment.smooth_noise(1, 1, (5, 6)), augment.random_disc_positions()
    back = augment.undone(sample(image, pose), pose)
    assert (back - image)[..., 30:-30, 30:-30].abs().max() < 0.05 < (sample(image, pose) - image).abs().mean()
