"""Runs, models and evaluations of format 1 open in every release. Never change the folder version1.

It holds a set, a finished run, an evaluation of it, and the same run interrupted in its second stage. Of a
safetensors file only the header is kept, as NAME.header, and `seeded` gives its values. The evaluation and
resumed.csv are what the first release made of those values.
"""

import csv
import json
import shutil
import zlib
from pathlib import Path

import numpy as np
import pytest
from programs import avocet
from runs import read_table
from safetensors.numpy import load_file

STORED = Path(__file__).parent / "version1"
EXACT = ("--device", "cpu", "--precision", "f32", "--threads", 1)


def seeded(name, shape):
    """In whole-number arithmetic, so that no library's version changes it."""
    bits = np.arange(np.prod(shape), dtype=np.uint32) + np.uint32(zlib.crc32(name.encode()))
    for factor in (0x9E3779B1, 0x85EBCA6B, 0xC2B2AE35):
        bits = (bits ^ bits >> np.uint32(15)) * np.uint32(factor)
    noise = (bits >> np.uint32(8)).astype(np.float32) / np.float32(1 << 23) - np.float32(1)
    if name.startswith("moment"):
        centre, radius = (0, 2**-6) if name.startswith("moment1/") else (2**-13, 2**-14)
    elif len(shape) > 1:
        centre, radius = 0, np.sqrt(3 / np.prod(shape[1:]))
    else:
        centre, radius = name.endswith(("weight", "running_var", "totals")), 0.25
    return np.float32(centre) + np.float32(radius) * noise


def fill(header_file):
    header = header_file.read_bytes()
    tensors = {name: entry for name, entry in json.loads(header).items() if name != "__metadata__"}
    with open(header_file.with_suffix(".safetensors"), "wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        for name in sorted(tensors, key=lambda name: tensors[name]["data_offsets"]):
            file.write(seeded(name, tensors[name]["shape"]))
    header_file.unlink()


def unpack(folder):
    """One model stands for the pretrained weights and for the end of each stage."""
    shutil.copytree(STORED, folder)
    for header_file in list(folder.rglob("*.header")):
        fill(header_file)
    for copy in ("run/stage1", "resumed.partial/stage1", "pretrained"):
        (folder / f"{copy}.safetensors").hardlink_to(folder / "run/model.safetensors")
    return folder


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return unpack(tmp_path_factory.mktemp("stored") / "version1")


def numbers(rows, *columns):
    return np.array([[float(row[column]) for column in columns] for row in rows])


@pytest.mark.parametrize("stage", [1, 2])
def test_a_run_scores_what_it_did(stored, stage, tmp_path):
    avocet("eval", stored / "run", stored / "set", "-o", tmp_path / "eval", "--stage", stage, *EXACT)
    now, then = (read_table(folder / "eval", "predictions.csv") for folder in (tmp_path, stored))
    assert [row | {"confidence": 0} for row in now] == [row | {"confidence": 0} for row in then]
    assert numbers(now, "confidence") == pytest.approx(numbers(then, "confidence"), abs=1e-4)


def test_a_model_predicts_explains_and_exports(stored, tmp_path):
    import onnxruntime
    from archives import read_split

    expected = numbers(read_table(stored / "eval", "predictions.csv"), "confidence")[:, 0]
    avocet("shards", "export", stored / "set", "-o", tmp_path / "photos")
    printed = avocet(
        "predict", stored / "run/model.safetensors", tmp_path / "photos/test", "--top", 1, *EXACT
    ).stdout
    assert numbers(csv.DictReader(printed.splitlines()), "probability")[:, 0] == pytest.approx(
        expected, abs=1e-4
    )

    avocet("export", stored / "run", "-o", tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    (probabilities,) = session.run(None, {"image": read_split(stored / "set", "test")["images"]})
    assert probabilities.max(1) == pytest.approx(expected, abs=1e-4)

    avocet("explain", stored / "run", "--data", stored / "set", "-o", tmp_path / "maps", *EXACT)
    (model,) = json.loads((tmp_path / "maps/explain.json").read_text())["models"]
    assert model["name"] == "hybrid" and len(model["grad_cam"]) == 2 and model["channel_weights"]


def test_an_interrupted_run_resumes_and_joins_the_stored_evaluation(stored, tmp_path):
    options = ("--recipe", "run/recipe.yaml", "--regime", "hybrid", "--seed", 1, *EXACT)
    said = avocet("train", "set", "-o", "resumed", *options, cwd=stored).stderr
    assert "Resuming stage 2 after step 1 of epoch 2" in said
    columns = ("stage", "epoch", "learning_rate", "loss", "valid_loss")
    now, then = read_table(stored / "resumed", "history.csv"), read_table(stored, "resumed.csv")
    assert numbers(now, *columns) == pytest.approx(numbers(then, *columns), rel=2e-3)
    kept = load_file(stored / "resumed/model.safetensors")["epa.project.conv.weight"]
    assert (kept.ravel() == seeded("best/epa.project.conv.weight", kept.shape)).all()

    avocet("eval", stored / "resumed", stored / "set", "-o", tmp_path / "eval", *EXACT)
    done = avocet("compare", stored / "eval", tmp_path / "eval", "-o", tmp_path / "report", "--json")
    (model,) = json.loads(done.stdout)["ranking"]
    assert (model["model"], model["seeds"]) == ("hybrid", 2) and "shows no photos" not in done.stderr
