"""The recipes against PyTorch models written from the papers. Each batch is a whole epoch, so that the order
of samples does not matter, and a run at the rate 0 gives the weights that training starts from."""

import math

import numpy as np
import pytest
from archives import make_set, read_split
from programs import avocet, driver
from runs import make_run, read_table, train

pytestmark = pytest.mark.unsanitized
F32 = ("--precision", "f32", "--device", "cpu")
EXACT = {"dropout": 0, "drop_connect": 0, "max_epochs": 0}


def logits_of(run, data):
    return np.loadtxt(driver("train_drive_logits", run, data).stdout.splitlines())


def column(run, name):
    return [float(row[name]) for row in read_table(run, "history.csv")]


def distance(ours, theirs):
    return np.linalg.norm(np.asarray(ours) - np.asarray(theirs)) / np.linalg.norm(theirs)


def test_two_stage_on_the_samples_that_augment_writes(masked, tmp_path):
    import papers

    keys = EXACT | {"backbone": "efficientnetv2-b0", "head": "24,16,8", "epochs": 3, "patience": 0}
    start = make_run(
        masked, tmp_path / "start", *F32, seed=3, **keys | {"stage2.epochs": 0, "learning_rate": 0}
    )
    run = make_run(masked, tmp_path / "run", *F32, regime="hybrid", seed=3, **keys)
    model = papers.TwoStage([24, 16, 8], 3).start_from(start)
    valid = papers.batch(read_split(masked, "valid"))

    losses, valid_losses = [], []
    for stage, rate in ((1, 1e-4), (2, 1e-5)):
        out = tmp_path / f"samples{stage}"
        avocet(
            "augment", masked, "-o", out, "--regime", "hybrid", "--seed", 3, "--epochs", 3, "--stage", stage
        )
        images, labels = papers.batch(read_split(out, "train"))
        optimiser = papers.KerasAdam(model.stage_parameters(stage), rate)
        for epoch in zip(images.chunk(3), labels.chunk(3), strict=True):
            losses.append(papers.step(model, optimiser, *epoch))
            valid_losses.append(papers.loss(model.eval(), *valid).item())
        kept = papers.load(run / ("stage1.safetensors", "model.safetensors")[stage - 1])
        assert not model.wrong_changes(papers.load(start / "model.safetensors"), kept, tolerance=0.1)
    assert column(run, "loss") == pytest.approx(losses, abs=1e-3)
    assert column(run, "valid_loss") == pytest.approx(valid_losses, abs=1e-3)


def test_tuned_averages_adamw_and_tests_mirrored(plain, tmp_path):
    import papers

    keys = EXACT | {
        "head": "",
        "min_area": 1,
        "crop": 1,
        "enlarge": 1,
        "mirror": False,
        "trains": "all-but-norms",
        "pool": "mean",
        "epochs": 4,
    }
    keys |= {"learning_rate": 1e-3, "backbone_rate": 0.1, "weight_decay": 2, "warmup_epochs": 2}
    run = make_run(
        plain, tmp_path / "run", *F32, recipe="tuned", batch=12, micro_batch=5, average=0.2, **keys
    )
    model = papers.Linear("resnet18.a1_in1k", 3)
    start = {name: value.clone() for name, value in model.tensors().items()}
    optimiser = papers.KerasAdam(model.adamw_groups(backbone_rate=0.1, decay=2), 1e-3)
    average, losses = dict(start), []
    for step, share in enumerate([0.5, 1, 1, 0.5]):
        losses.append(
            papers.step(model, optimiser, *papers.batch(read_split(plain, "train")), share, smoothing=0.1)
        )
        decay = min(0.2, (1 + step) / (10 + step))
        average = {name: value.lerp(average[name], decay) for name, value in model.tensors().items()}
    assert column(run, "loss") == pytest.approx(losses, abs=1e-3)
    model.take(average)
    assert not model.wrong_changes(start, papers.load(run / "model.safetensors"), tolerance=0.05)

    images, _ = papers.batch(read_split(plain, "test"))
    expected = (model.eval()(images) + model(images.flip(3))).detach() / 2
    assert distance(logits_of(run, plain), expected) < 1e-3


@pytest.mark.parametrize(
    ("backbone", "file", "early"),
    [
        ("resnet18", "resnet18.a1_in1k", ("conv1", "layer1", "layer2")),
        ("efficientnetv2-b0", "tf_efficientnetv2_b0.in1k", ("conv_stem", "blocks.0", "blocks.1", "blocks.2")),
    ],
)
def test_late_layers_under_max_pooling(backbone, file, early, tmp_path):
    import papers

    data, run = make_set(tmp_path / "set", size=72, counts={"train": 2, "test": 1}), tmp_path / "run"
    (tmp_path / "r.yaml").write_text("{pool: max, trains: late-layers, epochs: 4, backbone_rate: 0.1}")
    train(data, run, *F32, "--recipe", tmp_path / "r.yaml", keys={"backbone": backbone})
    model = papers.Linear(file, 3, pool="max")
    start = {name: value.clone() for name, value in model.tensors().items()}
    for name, parameter in model.backbone.named_parameters():
        parameter.requires_grad_(not name.startswith(early))
    optimiser = papers.KerasAdam(model.adamw_groups(backbone_rate=0.1, decay=0), 1e-3)
    losses = [papers.step(model, optimiser, *papers.batch(read_split(data, "train"))) for _ in range(4)]
    assert column(run, "loss") == pytest.approx(losses, abs=1e-3)
    ours = papers.load(run / "model.safetensors")
    moved = {name for name, value in start.items() if not value.equal(ours[name])}
    assert moved == {name for name, value in model.tensors().items() if not value.equal(start[name])}
    assert len(moved) > 10 and not model.wrong_changes(start, ours, tolerance=0.1)
    model.take(ours)
    assert (
        distance(logits_of(run, data), model.eval()(papers.batch(read_split(data, "test"))[0]).detach())
        < 1e-3
    )


@pytest.mark.parametrize(
    ("backbone", "trains", "epa", "csw"),
    [("resnet50", "head", True, True), ("resnet18", "all", True, True), ("resnet18", "head", False, True)],
)
def test_sasp_logits_and_gradients(backbone, trains, epa, csw, tmp_path):
    """One step of plain SGD at a huge rate leaves the gradient in the weights. The feature map is 3x3.
    Rounding can put a ReLU's input on the other side of zero, so it gets several draws of photos to find one
    without; a bug fails them all."""
    import papers

    keys = EXACT | {
        "backbone": backbone,
        "trains": trains,
        "epa": epa,
        "csw": csw,
        "head": "256,128",
        "epochs": 1,
    }
    keys |= {"size": 0, "crop": 1, "mirror": False, "rotation": 0, "erase": 0, "weight_decay": 0}
    for seed in range(8):
        data = make_set(tmp_path / f"set{seed}", size=72, counts={"train": 2, "test": 1}, seed=seed)
        start, run = (
            make_run(data, tmp_path / f"{rate}", *F32, recipe="sasp", seed=seed, learning_rate=rate, **keys)
            for rate in (0, 1024)
        )
        model = papers.Sasp(backbone, epa, csw, 3, trains == "all").start_from(start, keep_statistics=True)
        images, _ = papers.batch(read_split(data, "test"))
        assert distance(logits_of(start, data), model.eval()(images).detach()) < 1e-3

        loss = papers.loss(model.train(), *papers.batch(read_split(data, "train")))
        loss.backward()
        assert column(run, "loss") == pytest.approx([loss.item()], rel=1e-3)
        before, after = (papers.load(folder / "model.safetensors") for folder in (start, run))
        gradients = {name: p.grad for name, p in model.tensors(keep_vars=True).items() if p.grad is not None}
        whole = math.hypot(*(gradient.norm() for gradient in gradients.values()))
        wrong = [
            name
            for name, gradient in gradients.items()
            if not ((before[name] - after[name]) / 1024 - gradient).norm()
            <= max(1e-3 * gradient.norm(), 1e-6 * whole)
        ]
        if not wrong:
            break
    assert (
        not wrong and "csw.reduce.weight" in gradients and ("conv1.weight" in gradients) == (trains == "all")
    )
