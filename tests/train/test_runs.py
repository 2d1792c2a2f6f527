"""What a run guarantees: the same bytes, resuming, early stopping, and clear refusals."""

import json
import os
import signal
import subprocess
import time

import numpy as np
import pytest
from archives import make_set
from programs import BUILD, avocet
from runs import TINY, make_run, read_record, read_table, settings, train
from safetensors import safe_open
from safetensors.numpy import load_file

slow = pytest.mark.unsanitized
HEAD_ONLY = TINY | {"stage2.epochs": 0}


def contents(run):
    """Every file, but for the timings."""
    files = {path.name: path.read_bytes() for path in run.iterdir()}
    return files | {"history.csv": [row | {"seconds": 0} for row in read_table(run, "history.csv")]}


def test_the_cache_of_features_changes_no_byte(masked, tmp_path):
    cache = tmp_path / "cache"

    def run(name, *options, cache=cache):
        options = ("--regime", "cutout", *options)
        done = train(masked, tmp_path / name, *options, keys=HEAD_ONLY, env={"AVOCET_CACHE": str(cache)})
        return contents(tmp_path / name), done.stderr

    def blocks():
        return {path: path.stat().st_ino for path in (cache / "features").iterdir()}

    (tmp_path / "file").touch()
    uncached, said = run("uncached", cache=tmp_path / "file")
    assert "AVOCET_CACHE" in said and "1 of 12 training photos" in said
    other, _ = run("other", "--seed", 1, "--fold", "1/2")
    assert other["model.safetensors"] != uncached["model.safetensors"]
    before = blocks()
    assert run("warm")[0] == uncached and blocks() == before

    for path in before:
        path.write_bytes(path.read_bytes()[::-1])
    assert run("damaged")[0] == uncached


@slow
def test_the_cache_tells_masks_and_fills_apart(masked, tmp_path):
    (tmp_path / "grey.yaml").write_text(
        "extends: two-stage\nregimes: {grey: {views: [photo, cutout], fill: [9, 9, 9]}}"
    )
    runs = [
        make_run(masked, tmp_path / regime, recipe=tmp_path / "grey.yaml", regime=regime, **HEAD_ONLY)
        for regime in ("cutout", "grey")
    ]
    assert contents(runs[0])["model.safetensors"] != contents(runs[1])["model.safetensors"]


@slow
def test_the_cache_tells_poolings_apart(tmp_path):
    data = make_set(tmp_path / "set", size=64)
    runs = [make_run(data, tmp_path / pool, pool=pool, **HEAD_ONLY) for pool in ("mean", "max")]
    assert contents(runs[0])["history.csv"] != contents(runs[1])["history.csv"]


@slow
def test_frozen_features_train_what_the_whole_network_trains(masked, tmp_path):
    """A warp too small to move a pixel keeps the features from being computed once."""
    (tmp_path / "r.yaml").write_text(
        "extends: two-stage\nregimes: {tiny: {views: [photo, cutout], shift: 1e-12}}"
    )
    keys = HEAD_ONLY | {"max_epochs": 2, "batch": 5, "learning_rate": 0.01}
    runs = [
        make_run(
            masked, tmp_path / regime, "--precision", "f32", recipe=tmp_path / "r.yaml", regime=regime, **keys
        )
        for regime in ("cutout", "tiny")
    ]
    cached, whole = ([float(row["loss"]) for row in read_table(run, "history.csv")] for run in runs)
    assert cached == pytest.approx(whole, abs=1e-3)


def kill_mid_epoch(command, checkpoint, stage, env):
    """Lets the command run in slices, and kills it once it has a checkpoint within an epoch of the stage."""
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, env=os.environ | env) as process:
        while process.poll() is None:
            time.sleep(0.002)
            process.send_signal(signal.SIGSTOP)
            if checkpoint.exists():
                with safe_open(checkpoint, "numpy") as file:
                    position = json.loads(file.metadata()["position"])
                epochs_done = position["history"].count(f"\n{stage},")
                if position["stage"] == stage and epochs_done and position["step"] == 1:
                    process.kill()
                    return
            process.send_signal(signal.SIGCONT)
    pytest.fail("the run ended before it could be killed")


@pytest.mark.parametrize(
    ("keys", "stages"),
    [
        (HEAD_ONLY | {"max_epochs": 4}, [1]),
        pytest.param(
            TINY | {"backbone": "efficientnetv2-b0", "max_epochs": 3, "average": 0.5}, [1, 2], marks=slow
        ),
    ],
)
def test_a_run_killed_mid_epoch_resumes_to_the_same_bytes(masked, keys, stages, tmp_path):
    keys = keys | {"batch": 12, "micro_batch": 6}
    env = {"AVOCET_CACHE": str(masked.parent / "cache")}
    options = ["--regime", "hybrid", "--threads", "1"]
    train(masked, tmp_path / "unbroken", *options, keys=keys)
    command = [BUILD / "bin/avocet", "train", masked, "-o", tmp_path / "run", *options, *settings(keys)]
    for stage in stages:
        checkpoint = tmp_path / "run.partial/checkpoint.safetensors"
        kill_mid_epoch([*command, "--checkpoint-seconds", "0"], checkpoint, stage, env)
    said = train(masked, tmp_path / "run", *options, keys=keys).stderr
    assert f"Resuming stage {stage}" in said and f"Stage {stage}, epoch 1 " not in said
    assert contents(tmp_path / "run") == contents(tmp_path / "unbroken")


def test_early_stopping_keeps_the_best_epoch(plain, tmp_path):
    keys = HEAD_ONLY | {"max_epochs": 0, "learning_rate": 0.05, "batch": 4}
    run = make_run(plain, tmp_path / "run", **keys)
    losses = [float(row["valid_loss"]) for row in read_table(run, "history.csv")]
    best = int(np.argmin(losses)) + 1
    summary = {"epoch_limit": 30, "epochs": best + 3, "kept_epoch": best, "stopped_early": True}
    assert read_record(run)["stages"] == [summary] and len(losses) == best + 3
    exact = make_run(plain, tmp_path / "exact", **keys | {"max_epochs": best, "patience": 0})
    assert contents(run)["model.safetensors"] == contents(exact)["model.safetensors"]


@slow
def test_the_resolved_recipe_gives_the_same_run(masked, tmp_path):
    run = make_run(
        masked,
        tmp_path / "run",
        recipe="sasp",
        regime="swap",
        size=0,
        batch=11,
        micro_batch=4,
        learning_rate=0.001,
    )
    train(masked, tmp_path / "again", "--recipe", run / "recipe.yaml", "--regime", "swap", keys={})
    first, second = contents(run), contents(tmp_path / "again")
    assert all(first[name] == second[name] for name in ("model.safetensors", "recipe.yaml", "history.csv"))


@slow
def test_equal_steps_and_a_last_batch_of_one(plain, tmp_path):
    """With momentum 0.1, the unbiased variance of one sample would leave no finite statistic."""
    keys = HEAD_ONLY | {"equal_steps": True, "batch": 23, "head_norm": "before-relu"}
    run = make_run(plain, tmp_path / "run", **keys)
    (row,) = read_table(run, "history.csv")
    assert (row["steps"], row["samples"]) == ("2", "24")
    assert np.median(load_file(run / "model.safetensors")["head.bn1.running_var"]) > 0.81


@slow
def test_a_jpeg_set_trains_like_a_raw_one(plain, tmp_path):
    compact = make_set(tmp_path / "jpeg", size=32, options=("--store", "jpeg"))
    avocet("augment", compact, "-o", tmp_path / "decoded", "--regime", "none")
    keys = HEAD_ONLY | {"dropout": 0, "mirror": False, "test_mirror": True}
    runs = [
        make_run(data, tmp_path / name, "--precision", "f32", **keys)
        for name, data in (("a", compact), ("b", tmp_path / "decoded"))
    ]
    (first,), (second,) = (read_table(run, "history.csv") for run in runs)
    for name in ("loss", "valid_loss"):
        assert float(first[name]) == pytest.approx(float(second[name]), abs=1e-4)


@slow
def test_probe_learns_and_another_runs_backbone_can_start_a_run(plain, tmp_path):
    run = tmp_path / "probe"
    train(plain, run, "--recipe", "probe", keys={})
    history = read_table(run, "history.csv")
    assert (
        read_record(run)["recipe"]["size"] == 28
        and float(history[-1]["loss"]) < float(history[0]["loss"]) / 2
    )
    train(plain, tmp_path / "again", "--recipe", "probe", keys={"weights": run / "model.safetensors"})
    assert contents(tmp_path / "again")["history.csv"] == contents(run)["history.csv"]


@pytest.mark.parametrize(("cap", "side"), [(40, 40), (352, 50)])
def test_max_size_caps_an_enlarged_input(plain, tmp_path, cap, side):
    keys = {"backbone": "resnet18", "trains": "head", "epochs": 1, "max_size": cap}
    train(plain, tmp_path / "run", "--recipe", "tuned", keys=keys)
    assert read_record(tmp_path / "run")["recipe"]["size"] == side


def test_divergence_is_an_error_that_leaves_nothing(plain, tmp_path):
    keys = HEAD_ONLY | {
        "optimiser": "sgd",
        "learning_rate": 1e6,
        "head_norm": "none",
        "head": "16,16",
        "batch": 1,
    }
    said = train(plain, tmp_path / "run", keys=keys, status=1).stderr
    assert "diverged" in said and "learning_rate" in said and not list(tmp_path.iterdir())


def test_an_augmented_set_is_not_augmented_again(plain, tmp_path):
    avocet("augment", plain, "-o", tmp_path / "set", "--regime", "classic")
    for options in (("--regime", "classic"), ("--recipe", "tuned")):
        assert "augment them again" in train(tmp_path / "set", tmp_path / "run", *options, status=1).stderr


@slow
def test_a_run_on_written_samples_does_not_pass_for_one_on_plain_photos(plain, tmp_path):
    avocet("augment", plain, "-o", tmp_path / "set", "--regime", "classic")
    run = make_run(tmp_path / "set", tmp_path / "run", **HEAD_ONLY)
    avocet("eval", run, plain, "-o", tmp_path / "eval")
    assert "classic, written out" in avocet("compare", tmp_path / "eval", "-o", tmp_path / "report").stdout


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--recipe sasp", 1, "--size 256"),
        ("--set size=33", 1, "smaller"),
        ("--regime hybrid", 1, "avocet mask"),
        ("--recipe tunned", 2, "did you mean 'tuned'"),
        ("--regime clasic", 2, "did you mean 'classic'"),
        ("--set epoch=3", 2, "did you mean 'epochs'"),
        ("--set epochs", 2, "KEY=VALUE"),
        ("--set epochs=1.5", 2, "whole number"),
        ("--set epochs=0", 2, "no stage"),
        ("--set stage3.epochs=1", 2, "from 1 to 2"),
        ("--set stage1.batch=1", 2, "a stage has no key"),
        ("--set head=1,2,3,4,5", 2, "at most 4"),
        ("--set batch=1", 2, "batch norm"),
        ("--set backbone=dinov2-small", 2, "only frozen"),
        ("--recipe probe --set size=32", 2, "multiple of 14"),
        ("--recipe probe --set pool=max", 2, "class token"),
        ("--set weights=absent.safetensors", 1, "absent.safetensors"),
        ("--fold 0/5", 2, "--fold"),
        ("--fold 900/900", 1, "fewer folds"),
    ],
)
def test_refusals(plain, options, status, message, tmp_path):
    assert message in train(plain, tmp_path / "run", *options.split(), keys={}, status=status).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("batch: 8\ndropuot: 0.1\n", "mine.yaml:2"),
        ("stages:\n  - epochs: 1\n  - optimiser: lion\n", "mine.yaml:3"),
        ("stages: []\n", "from 1 to 8"),
        ("head: [[1]]\n", "mine.yaml:1"),
        ("extends: mine.yaml\n", "circle"),
    ],
)
def test_mistakes_in_a_recipe_are_pointed_at(plain, text, message, tmp_path):
    (tmp_path / "mine.yaml").write_text(text)
    assert message in train(plain, tmp_path / "run", "--recipe", tmp_path / "mine.yaml", status=1).stderr


def test_needs_lists_the_recipes_and_the_weights_and_opens_no_set(tmp_path):
    (tmp_path / "mine.yaml").write_text("extends: resnet50\nweights: own/r50.safetensors\n")
    done = train(
        tmp_path / "absent", tmp_path / "run", "--recipe", tmp_path / "mine.yaml", "--needs", keys={}
    )
    *files, weights = done.stdout.splitlines()
    assert [os.path.basename(path) for path in files] == [
        "mine.yaml",
        "resnet50.yaml",
        "sasp.yaml",
        "regimes.yaml",
    ]
    assert weights == str(tmp_path / "own/r50.safetensors")
