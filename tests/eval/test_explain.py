"""`avocet explain` against PyTorch."""

import json

import numpy as np
import pytest
from archives import read_split
from PIL import Image
from programs import avocet
from runs import read_table


def explain(runs, data, out, *options):
    avocet("explain", *runs, "--data", data, "-o", out, "--precision", "f32", *options)
    return json.loads((out / "explain.json").read_text())


def assert_close(ours, theirs, tolerance=1e-3):
    theirs = theirs.detach().numpy()
    assert np.linalg.norm(theirs) > 0
    assert np.linalg.norm(np.array(ours) - theirs) <= tolerance * np.linalg.norm(theirs)


def cropped_batch(split, keys):
    """The central 56 pixels of these photos, and their labels."""
    import papers

    rows = [list(split["keys"]).index(key) for key in keys]
    return papers.batch({"images": split["images"][rows, 4:60, 4:60], "labels": split["labels"][rows]})


@pytest.mark.unsanitized
def test_maps_match_pytorch(sasp_run, birds, tmp_path):
    import papers
    import torch
    from torch.nn import functional as F

    found = explain([sasp_run], birds, tmp_path / "out", "--photos", 21)
    (ours,) = found["models"]
    model = papers.Sasp("resnet18", True, True, 7, False).start_from(sasp_run, keep_statistics=True).eval()
    seen = {}
    for name, layer in {
        "rows": model.epa.rows,
        "columns": model.epa.columns,
        "gates": model.csw.expand,
    }.items():
        layer.register_forward_hook(lambda _, __, out, name=name: seen.update({name: out}))
    test, train = read_split(birds, "test"), read_split(birds, "train")
    images, labels = cropped_batch(test, found["keys"])

    features = model.backbone.forward_features(images).requires_grad_()
    logits = model.head(model.csw(model.epa(features)).mean((2, 3)))
    (gradient,) = torch.autograd.grad(logits[range(21), labels].sum(), features)
    grad_cam = (gradient.mean((2, 3), keepdim=True) * features).sum(1).relu()
    assert_close(ours["grad_cam"], grad_cam)

    for name in ("rows", "columns"):
        strength = seen[name].norm(dim=1)
        assert_close(ours[name], strength - strength.amin((1, 2), keepdim=True))
    channels = sorted(ours["channel_weights"], key=lambda channel: channel["channel"])
    assert_close([channel["mean"] for channel in channels], seen["gates"].sigmoid().mean(0))

    train_images, train_labels = cropped_batch(train, train["keys"])
    means = model.backbone(train_images)
    centred = means - means.mean(0)
    layer = torch.nn.Linear(512, 7)
    for parameter in layer.parameters():
        torch.nn.init.zeros_(parameter)
    optimiser = papers.KerasAdam(layer.parameters(), 1e-3)
    for _ in range(100):
        papers.step(layer, optimiser, centred / centred.square().mean().sqrt(), train_labels)
    cam = torch.einsum("nc,nchw->nhw", layer.weight[labels], features - means.mean(0)[:, None, None]).relu()
    assert_close(ours["cam"], cam, tolerance=0.01)

    masks = test["masks"][[list(test["keys"]).index(key) for key in found["keys"]]] / 255
    heat = F.interpolate(grad_cam[:, None], 56, mode="bilinear")[:, 0].detach().numpy()
    warm = heat.sum((1, 2)) > 0
    shares = (heat * masks[:, 4:60, 4:60])[warm].sum((1, 2)) / heat[warm].sum((1, 2))
    assert ours["share"]["grad_cam"] == pytest.approx(shares.mean(), abs=0.005)
    assert ours["share"]["even"] == pytest.approx(masks[:, 4:60, 4:60].mean(), abs=0.005)


@pytest.mark.unsanitized
def test_a_transformers_patches_are_weighed_by_its_class_layer(probe_run, birds, tmp_path):
    import torch
    from safetensors.torch import load_file
    from transformers import Dinov2Model

    model = Dinov2Model.from_pretrained("facebook/dinov2-small", attn_implementation="eager")

    def patches_and_attention(split, keys):
        images, labels = cropped_batch(read_split(birds, split), keys)
        out = model(images, output_attentions=True)
        attention = out.attentions[-1][:, :, 0, 1:].sum(1)
        return out.last_hidden_state[:, 1:], attention / attention.mean(1, keepdim=True), labels

    found = explain([probe_run], birds, tmp_path / "out", "--photos", 3, "--per-class", 1)
    firsts = [key for key in read_split(birds, "train")["keys"] if key.endswith("000.jpg")]
    patches, attention, _ = patches_and_attention("train", firsts)
    centre = (patches * attention[..., None]).mean((0, 1))
    patches, attention, labels = patches_and_attention("test", found["keys"])
    weights = load_file(probe_run / "model.safetensors")["head.classes.weight"][labels]
    expected = torch.einsum("nc,ntc->nt", weights, patches - centre).relu() * attention
    assert_close(found["models"][0]["grad_cam"], expected.reshape(3, 4, 4))


def test_the_report_holds_every_figure(run, sasp_run, birds, tmp_path):
    found = explain(
        [sasp_run, run], birds, tmp_path / "maps", "--name", "sasp", "--name", "cutout", "--photos", 3
    )
    assert found["sheets"][1]["rows"] == ["photo", "cutout − sasp"]
    for name, trained in (("cutout", run), ("sasp", sasp_run)):
        avocet("eval", trained, birds, "-o", tmp_path / "evals" / name, "--name", name)
    report = tmp_path / "report"
    avocet("compare", *(tmp_path / "evals").iterdir(), "-o", report, "--explain", tmp_path / "maps")

    sheets = [
        "heatmaps-cam",
        "heatmaps-cam-differences",
        "heatmaps-grad-cam",
        "strips-rows",
        "strips-columns",
    ]
    for name in [*sheets, "cutouts"]:
        assert np.array(Image.open(report / "figures" / f"{name}.png")).std() > 10
    assert list(report.glob("figures/only-right-*.png")) and list(
        report.glob("figures/channel-weights-*.svg")
    )
    assert [row["model"] for row in read_table(report, "tables/heatmap-shares.csv")] == ["sasp", "cutout"]
    assert [row["train"] for row in read_table(report, "tables/class-distribution.csv")] == ["3"] * 7
    page = (report / "index.html").read_text()
    assert "&lt;b&gt;crow" in page and "<b>" not in page


def test_each_run_needs_a_name_or_none_does(run, birds, tmp_path):
    done = avocet("explain", run, run, "--data", birds, "-o", tmp_path / "out", "--name", "one", status=2)
    assert "--name" in done.stderr


@pytest.mark.unsanitized
def test_grad_cam_through_max_pooling(max_run, birds, tmp_path):
    import papers
    import torch

    found = explain([max_run], birds, tmp_path / "out", "--photos", 21)
    model = papers.Linear("resnet18.a1_in1k", 7).start_from(max_run).eval()
    images, labels = papers.batch(read_split(birds, "test"))
    rows = [list(read_split(birds, "test")["keys"]).index(key) for key in found["keys"]]
    features = model.backbone.forward_features(images[rows])
    logits = model.head(features.flatten(2).max(2).values)
    (gradient,) = torch.autograd.grad(logits[range(21), labels[rows]].sum(), features)
    assert_close(
        found["models"][0]["grad_cam"], (gradient.mean((2, 3), keepdim=True) * features).sum(1).relu()
    )
