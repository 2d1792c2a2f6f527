"""`avocet predict`, and ONNX Runtime's answers from what `avocet export` writes."""

import csv
import json

import numpy as np
import pytest
from archives import describe, read_split
from programs import avocet
from runs import make_run


@pytest.fixture(scope="module")
def tuned_run(birds):
    """EfficientNet at another size than its photos', with mirrored testing."""
    keys = {"backbone": "efficientnetv2-b0", "head": "", "trains": "head", "size": 44, "crop": 0.9}
    return make_run(birds, birds.parent / "tuned", recipe="tuned", **keys, average=0, warmup_epochs=0)


@pytest.mark.parametrize(
    "fixture",
    [
        "run",
        *(
            pytest.param(f"{name}_run", marks=pytest.mark.unsanitized)
            for name in ("sasp", "tuned", "probe", "max")
        ),
    ],
)
def test_onnx_runtime_agrees_with_predict(fixture, request, birds, tmp_path):
    import onnx
    import onnxruntime

    run, path = request.getfixturevalue(fixture), tmp_path / "model.onnx"
    avocet("export", run, "-o", path)
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    classes = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
    assert classes == describe(birds)["classes"]

    test = read_split(birds, "test")
    files = [birds.parent / "birds-photos" / key for key in test["keys"][::4]]
    answers = json.loads(avocet("predict", run, *files, "--json", "-k", 7, "--precision", "f32").stdout)
    by_file = {a["file"]: {entry["class"]: entry["probability"] for entry in a["top"]} for a in answers}
    ours = np.array([[by_file[str(file)][name] for name in classes] for file in files])
    (theirs,) = session.run(["probabilities"], {"image": test["images"][::4]})
    assert ours.std(0).max() > 0.005, "the answers should depend on the photo"
    assert np.abs(ours - theirs).max() < 1e-4


def test_export_leaves_other_files_alone(run, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "left alone" in avocet("export", run, "-o", tmp_path / "notes.txt", status=1).stderr
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_predict_ranks_a_folder_and_goes_on_past_a_bad_file(run, birds, tmp_path):
    (tmp_path / "broken.jpg").write_bytes(b"\xff\xd8\xff no photo")
    done = avocet(
        "predict", run, tmp_path / "broken.jpg", birds.parent / "birds-photos", "--top", 2, status=1
    )
    assert "broken.jpg" in done.stderr and "1 of 50 files" in done.stderr
    rows = list(csv.DictReader(done.stdout.splitlines()))
    assert [row["rank"] for row in rows] == ["1", "2"] * 49
    assert all(
        float(a["probability"]) >= float(b["probability"]) for a, b in zip(rows[::2], rows[1::2], strict=True)
    )
    assert not any(row["class"].startswith("=") for row in rows)
