"""The papers' models and Keras's optimiser in PyTorch, under avocet's tensor names."""

import math
from collections import OrderedDict

import timm
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file as load
from torch import nn
from torch.nn import functional as F


def batch(split):
    images = torch.from_numpy(split["images"]).permute(0, 3, 1, 2) / 255
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[:, :, None, None]
    return (images - mean) / deviation, torch.from_numpy(split["labels"]).long()


def loss(model, images, labels, smoothing=0.0):
    return F.cross_entropy(model(images), labels, label_smoothing=smoothing)


def step(model, optimiser, images, labels, rate_share=1.0, smoothing=0.0):
    model.train().zero_grad()
    value = loss(model, images, labels, smoothing)
    value.backward()
    optimiser.step_at(rate_share)
    return value.item()


class KerasAdam(torch.optim.AdamW):
    def __init__(self, parameters, rate):
        super().__init__(parameters, rate, weight_decay=0)
        self.rate, self.steps = rate, 0

    def step_at(self, share):
        self.steps += 1
        for group in self.param_groups:
            group["lr"] = self.rate * share * group.get("factor", 1)
            group["eps"] = 1e-7 / math.sqrt(1 - 0.999**self.steps)
        self.step()


class KerasNorm(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.ones(width)), nn.Parameter(torch.zeros(width))
        self.register_buffer("running_mean", torch.zeros(width))
        self.register_buffer("running_var", torch.ones(width))

    def forward(self, x):
        mean, variance = self.running_mean, self.running_var
        if self.training:
            mean, variance = x.mean(0), x.var(0, unbiased=False)
            self.running_mean.lerp_(mean.detach(), 0.01)
            self.running_var.lerp_(variance.detach(), 0.01)
        return (x - mean) / (variance + 1e-3).sqrt() * self.weight + self.bias


class Classifier(nn.Module):
    frozen_norms = True

    def __init__(self, backbone, pool="avg"):
        super().__init__()
        self.backbone = timm.create_model(backbone, num_classes=0, global_pool=pool)

    def train(self, mode=True):
        super().train(mode)
        self.backbone.train(mode and not self.frozen_norms)
        return self

    def forward(self, images):
        return self.head(self.backbone(images))

    def tensors(self, keep_vars=False):
        state = self.state_dict(keep_vars=keep_vars).items()
        return {name.removeprefix("backbone."): value for name, value in state if "num_batches" not in name}

    def take(self, tensors):
        assert tensors.keys() == self.tensors().keys()
        for name, value in self.tensors().items():
            assert value.shape == tensors[name].shape, name
            value.copy_(tensors[name])

    def start_from(self, run, keep_statistics=False):
        """A run at the rate 0 still moves the head's running statistics."""
        fresh = {
            name: value
            for name, value in self.tensors().items()
            if name.startswith("head.") and "running" in name
        }
        self.take(load(run / "model.safetensors") | ({} if keep_statistics else fresh))
        return self

    def weights_outside_norms(self):
        return [p for m in self.backbone.modules() if isinstance(m, nn.Conv2d) for p in m.parameters()]

    def wrong_changes(self, before, after, tolerance):
        """The tensors that moved otherwise from `before` to `after` than they did to this model's."""
        return [
            name
            for name, value in self.tensors().items()
            if not (after[name] - value).norm() <= tolerance * (value - before[name]).norm()
        ]


class TwoStage(Classifier):
    def __init__(self, widths, classes):
        super().__init__("tf_efficientnetv2_b0")
        layers, sizes = OrderedDict(), [self.backbone.num_features, *widths]
        for i, width in enumerate(widths, 1):
            layers |= {
                f"fc{i}": nn.Linear(sizes[i - 1], width),
                f"relu{i}": nn.ReLU(),
                f"bn{i}": KerasNorm(width),
            }
        self.head = nn.Sequential(layers | {"classes": nn.Linear(widths[-1], classes)})

    def stage_parameters(self, stage):
        parameters = [*self.head.parameters(), *(self.weights_outside_norms() if stage == 2 else [])]
        self.requires_grad_(False)
        return [p.requires_grad_() for p in parameters]


class Linear(Classifier):
    def __init__(self, backbone, classes, pool="avg"):
        super().__init__(backbone, pool)
        self.backbone.load_state_dict(
            load(hf_hub_download(f"timm/{backbone}", "model.safetensors")), strict=False
        )
        self.head = nn.Sequential(OrderedDict(classes=nn.Linear(self.backbone.num_features, classes)))
        for parameter in self.head.parameters():
            nn.init.zeros_(parameter)

    def adamw_groups(self, backbone_rate, decay):
        return [
            {"params": self.weights_outside_norms(), "factor": backbone_rate, "weight_decay": decay},
            {"params": [self.head.classes.weight], "weight_decay": decay},
            {"params": [self.head.classes.bias]},
        ]


def conv_bn(inputs, outputs, kernel=(1, 1)):
    conv = nn.Conv2d(inputs, outputs, kernel, padding="same", bias=False)
    return nn.Sequential(OrderedDict(conv=conv, bn=nn.BatchNorm2d(outputs)))


class Epa(nn.Module):
    def __init__(self, channels):
        super().__init__()
        inner = channels // 4
        self.reduce1, self.reduce2 = conv_bn(channels, inner), conv_bn(channels, inner)
        self.local, self.rows, self.columns = (conv_bn(inner, inner, (3, 3)) for _ in range(3))
        self.horizontal, self.vertical = conv_bn(inner, inner, (1, 3)), conv_bn(inner, inner, (3, 1))
        self.project = conv_bn(2 * inner, channels)

    def forward(self, f):
        height, width = f.shape[2:]

        def strip(conv, x, size):
            return F.interpolate(conv(F.adaptive_avg_pool2d(x, size)), (height, width), mode="bilinear")

        x = self.reduce1(f).relu()
        first = (
            self.local(x) + strip(self.rows, x, (height, 1)) + strip(self.columns, x, (1, width))
        )  # 2-6, 9
        x = self.reduce2(f).relu()
        second = strip(self.horizontal, x, (1, width)) + strip(self.vertical, x, (height, 1))  # 7, 8, 10
        return (f + self.project(torch.cat([first.relu(), second.relu()], 1))).relu()  # 11, 12


class Csw(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.reduce, self.expand = nn.Linear(channels, channels // 16), nn.Linear(channels // 16, channels)

    def forward(self, f):
        return f * self.expand(self.reduce(f.mean((2, 3))).relu()).sigmoid()[:, :, None, None]  # 13-15


class Sasp(Classifier):
    def __init__(self, backbone, epa, csw, classes, tunes_backbone):
        super().__init__(backbone)
        self.frozen_norms = not tunes_backbone
        self.backbone.requires_grad_(tunes_backbone)
        channels = self.backbone.num_features
        self.epa = Epa(channels) if epa else nn.Identity()
        self.csw = Csw(channels) if csw else nn.Identity()
        layers = OrderedDict()
        for i, (inputs, width) in enumerate([(channels, 256), (256, 128)], 1):
            layers |= {
                f"fc{i}": nn.Linear(inputs, width, bias=False),
                f"bn{i}": nn.BatchNorm1d(width),
                f"relu{i}": nn.ReLU(),
            }
        self.head = nn.Sequential(layers | {"classes": nn.Linear(128, classes)})

    def forward(self, images):
        return self.head(self.csw(self.epa(self.backbone.forward_features(images))).mean((2, 3)))  # 16, 17
