"""The convolutional backbones against timm, with their pretrained weights."""

import math
import re

import pytest
import timm
import torch
from huggingface_hub import hf_hub_download
from programs import HAS_BF16, driver
from safetensors.torch import load_file, save_file

MODELS = {
    "efficientnetv2-b0": ("tf_efficientnetv2_b0.in1k", "classifier"),
    "resnet18": ("resnet18.a1_in1k", "fc"),
    "resnet50": ("resnet50.tv_in1k", "fc"),
}
slow = pytest.mark.unsanitized
needs_bf16 = pytest.mark.skipif(not HAS_BF16, reason="this processor has no bf16")


class Pair:
    """One backbone in timm and in avocet, on the same smooth random images."""

    def __init__(self, backbone, folder, rows=4, height=64, width=64, batch_stats=False, seed=0):
        name, head = MODELS[backbone]
        weights = hf_hub_download(f"timm/{name}", "model.safetensors")
        self.model = timm.create_model(name)
        self.model.load_state_dict(load_file(weights))
        self.model.train(batch_stats)
        for module in self.model.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.requires_grad_(batch_stats)
        self.trained = {name: p for name, p in self.model.named_parameters() if p.requires_grad}
        torch.manual_seed(seed)
        coarse = torch.nn.functional.interpolate(torch.randn(rows, 3, 9, 9), (height, width), mode="bicubic")
        self.images = coarse + 0.1 * torch.randn_like(coarse)
        self.labels = torch.randint(1000, (rows,))
        data = {"images": self.images.permute(0, 2, 3, 1).contiguous(), "labels": self.labels.float()}
        save_file(data, folder / "data")
        self.folder = folder
        self.words = [backbone, weights, folder / "data", folder, "--head", head, "--device", "cpu"]
        self.words += ["--batch-stats"] * batch_stats

    def ours(self, *options, precision="f32", threads=2, env=None):
        words = [*self.words, "--precision", precision, "--threads", threads, *options]
        self.printed = driver("nn_drive_backbone", *words, env=env).stdout
        return load_file(self.folder / "first"), load_file(self.folder / "last")

    def backward(self, smoothing=0.0):
        self.model.zero_grad()
        self.logits = self.model(self.images)
        loss = torch.nn.functional.cross_entropy(self.logits, self.labels, label_smoothing=smoothing)
        loss.backward()
        return loss.item()

    def wrong_gradients(self, *options, **keywords):
        first, _ = self.ours(*options, **keywords)
        self.backward()
        assert distance(first.pop("logits")[: len(self.labels)], self.logits) < 1e-3
        assert first.keys() == self.trained.keys()
        whole = math.hypot(*(p.grad.norm() for p in self.trained.values()))
        return [
            name
            for name, p in self.trained.items()
            if not (first[name] - p.grad).norm() <= max(1e-3 * p.grad.norm(), 1e-6 * whole)
        ]


def check_gradients(backbone, folder, *options, threads=2, **shape):
    """Where rounding puts one ReLU's input on the other side of zero, the two gradients part by about 1%, and
    both are right. So a ResNet gets several draws of images to find one without; a bug fails them all."""
    for seed in range(8 if backbone.startswith("resnet") else 1):
        wrong = Pair(backbone, folder, seed=seed, **shape).wrong_gradients(*options, threads=threads)
        if not wrong:
            break
    assert not wrong


def distance(ours, theirs):
    return ((ours - theirs).norm() / theirs.norm()).item()


def step_losses(last, rows):
    running = last["totals"][:, 0]
    return (torch.diff(running, prepend=torch.zeros(1)) / rows).tolist()


@pytest.mark.parametrize(
    ("backbone", "batch_stats"),
    [
        ("efficientnetv2-b0", False),
        pytest.param("efficientnetv2-b0", True, marks=slow),
        pytest.param("resnet18", False, marks=slow),
        ("resnet18", True),
        pytest.param("resnet50", False, marks=slow),
        pytest.param("resnet50", True, marks=slow),
    ],
)
def test_logits_and_gradients(backbone, batch_stats, tmp_path):
    check_gradients(backbone, tmp_path, rows=3, height=40, width=40, batch_stats=batch_stats)


@pytest.mark.parametrize("threads", [1, pytest.param(2, marks=slow), 3])
def test_odd_sizes_and_a_batch_that_is_not_full(threads, tmp_path):
    check_gradients(
        "efficientnetv2-b0", tmp_path, "--batch", 12, threads=threads, rows=5, height=75, width=50
    )


def test_a_batch_that_ends_in_a_short_slice(tmp_path):
    check_gradients("efficientnetv2-b0", tmp_path, threads=1, rows=7)


@pytest.mark.parametrize(("batch", "threads"), [(4, 2), (4, 3), pytest.param(3, 4, marks=slow)])
def test_maps_large_enough_for_winograd(batch, threads, tmp_path):
    check_gradients(
        "efficientnetv2-b0", tmp_path, "--batch", batch, threads=threads, rows=3, height=150, width=106
    )


@slow
def test_batch_norm_sees_only_the_rows_that_run(tmp_path):
    check_gradients("resnet18", tmp_path, "--batch", 8, rows=5, height=45, width=70, batch_stats=True)


@slow
def test_ten_steps_of_keras_adam(tmp_path):
    pair = Pair("efficientnetv2-b0", tmp_path)
    _, last = pair.ours("--steps", 10, "--rate", 1e-5)
    optimiser = torch.optim.Adam(pair.trained.values(), 1e-5)
    losses = []
    for step in range(1, 11):
        optimiser.param_groups[0]["eps"] = 1e-7 / math.sqrt(1 - 0.999**step)
        losses.append(pair.backward())
        optimiser.step()
    assert losses[-1] < 0.9 * losses[0]
    assert step_losses(last, 4) == pytest.approx(losses, abs=1e-3)


@slow
@pytest.mark.parametrize(
    ("backbone", "rate", "batch_stats"),
    [("efficientnetv2-b0", 1e-4, True), ("resnet18", 1e-5, False), ("resnet50", 3e-7, False)],
)
def test_ten_steps_of_sgd(backbone, rate, batch_stats, tmp_path):
    pair = Pair(backbone, tmp_path, batch_stats=batch_stats)
    _, last = pair.ours("--steps", 10, "--rate", rate, "--sgd")
    optimiser = torch.optim.SGD(pair.trained.values(), rate, momentum=0.9, weight_decay=1e-4)
    losses = []
    for _ in range(10):
        losses.append(pair.backward(smoothing=0.1))
        optimiser.step()
    assert losses[-1] < losses[0] - 0.1
    assert step_losses(last, 4) == pytest.approx(losses, abs=1e-3)
    for name, value in pair.model.state_dict().items():
        if name in pair.trained or (batch_stats and "running" in name):
            assert distance(last[name], value) < 1e-3, name


@needs_bf16
@pytest.mark.parametrize("backbone", ["efficientnetv2-b0", pytest.param("resnet50", marks=slow)])
def test_bf16_is_about_as_close_to_f32_as_pytorchs_own(backbone, tmp_path):
    pair = Pair(backbone, tmp_path, rows=3)
    first, _ = pair.ours("--batch", 4, precision="bf16")

    def gradient(values):
        return torch.cat([value.flatten() for value in values])

    with torch.autocast("cpu", torch.bfloat16):
        pair.backward()
    rough_logits, rough = pair.logits.float(), gradient(p.grad for p in pair.trained.values())
    pair.backward()
    exact = gradient(p.grad for p in pair.trained.values())
    assert distance(first["logits"][:3], pair.logits) < 2.5 * distance(rough_logits, pair.logits)
    assert distance(gradient(first[name] for name in pair.trained), exact) < 2.5 * distance(rough, exact)


@needs_bf16
@pytest.mark.parametrize("threads", [1, pytest.param(2, marks=slow)])
def test_each_bf16_gradient_is_about_as_close_on_maps_of_odd_sizes(threads, tmp_path):
    """Winograd's tiles cross the edges, and their count is odd, so the last has no partner in its word."""
    pair = Pair("resnet18", tmp_path, rows=3, height=70, width=102)
    first, _ = pair.ours(precision="bf16", threads=threads)
    with torch.autocast("cpu", torch.bfloat16):
        pair.backward()
    rough = {name: p.grad for name, p in pair.trained.items()}
    pair.backward()
    for name, p in pair.trained.items():
        assert distance(first[name], p.grad) < 2.5 * distance(rough[name], p.grad), name


@slow
@pytest.mark.parametrize("backbone", ["efficientnetv2-b0", "resnet50"])
@pytest.mark.parametrize(
    ("precision", "isa"), [("f32", "AVX2"), ("f32", "ALL"), pytest.param("bf16", "ALL", marks=needs_bf16)]
)
def test_no_primitive_runs_reference_code(backbone, precision, isa, tmp_path):
    pair = Pair(backbone, tmp_path, rows=2)
    pair.ours(precision=precision, env={"ONEDNN_VERBOSE": "profile_exec", "ONEDNN_MAX_CPU_ISA": isa})
    chosen = set(re.findall(r"primitive,exec,cpu,(\w+),([^,]+),", pair.printed))
    assert {kind for kind, _ in chosen} >= {"convolution", "reorder"}
    assert not [name for _, name in chosen if name.startswith("ref")]


@slow
def test_a_rerun_gives_the_same_bytes(tmp_path):
    pair = Pair("efficientnetv2-b0", tmp_path, rows=8)
    results = []
    for _ in range(2):
        pair.ours("--steps", 2, "--rate", 1e-4, precision="auto")
        results.append((tmp_path / "last").read_bytes())
    assert results[0] == results[1]
