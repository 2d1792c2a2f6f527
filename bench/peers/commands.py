"""The peers of bench/commands.py. Each prints items a second, not counting its imports."""

import argparse
import json
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import h5py
import numpy as np

from bench.peers import warps

Work = Callable[[], int]  # returns how many items it did


def import_masks(source: Path, out: Path, size: int, pool: ThreadPoolExecutor) -> Work:
    def read(path: Path) -> Any:
        mask: Any = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        return cv2.resize(mask, (size, size), interpolation=cv2.INTER_AREA)

    def work() -> int:
        masks = np.stack(list(pool.map(read, sorted(source.rglob("*.png")))))
        with h5py.File(out / "masks.h5", "w") as file:
            file["masks"] = masks
        return len(masks)

    return work


def augment(source: Path, out: Path, epochs: int, pool: ThreadPoolExecutor) -> Work:
    """`hybrid`. Cut-outs are made once, and the other splits are not copied."""

    def work() -> int:
        views = []
        for shard in json.loads((source / "set.json").read_text())["splits"]["train"]["shards"]:
            with (
                h5py.File(source / shard["file"]) as file,
                h5py.File(source / shard["masks"]["file"]) as masks,
            ):
                for image, mask in zip(file["images"][:], masks["masks"][:], strict=True):
                    views += [image, cv2.multiply(image, cv2.merge([mask] * 3), scale=1 / 255)]
        with h5py.File(out / "samples.h5", "w") as file:
            for epoch in range(epochs):
                file[str(epoch)] = np.stack(list(pool.map(warps.warp, views)))
        return epochs * len(views)

    return work


def fuse(image: Any, subject: Any, background: Any, alpha: Any, width: int) -> tuple[Any, Any]:
    """Blur fusion, as BiRefNet's own code estimates the subject's colour."""
    blurred = cv2.blur(alpha, (width, width))[:, :, None]
    alpha = alpha[:, :, None]
    subject = cv2.blur(subject * alpha, (width, width)) / (blurred + 1e-5)
    background = cv2.blur(background * (1 - alpha), (width, width)) / (1 - blurred + 1e-5)
    return (subject + alpha * (image - alpha * subject - (1 - alpha) * background)).clip(0, 255), background


def cut_out(source: Path, out: Path, side: int, pool: ThreadPoolExecutor) -> Work:
    """It is given its masks, and runs no network."""
    small = cv2.blur(
        cv2.circle(np.zeros((side, side), np.uint8), (side // 2,) * 2, side // 3, (255,), -1), (3, 3)
    )

    def one(number: int, path: Path) -> None:
        photo: Any = cv2.imread(str(path))
        mask = cv2.resize(small, photo.shape[1::-1], interpolation=cv2.INTER_CUBIC)
        image, alpha = photo.astype(np.float32), mask.astype(np.float32) / 255
        subject, _ = fuse(image, *fuse(image, image, image, alpha, 90), alpha, 6)
        cv2.imwrite(
            str(out / f"{number}.png"), np.dstack([subject.astype(np.uint8) * (mask > 0)[:, :, None], mask])
        )

    paths = sorted(source.rglob("*.jpg"))
    return lambda: len(list(pool.map(one, range(len(paths)), paths)))


def export(_: Path, out: Path, size: int, __: ThreadPoolExecutor) -> Work:
    import torch

    from bench.peers import classifiers

    model = classifiers.two_stage(12).eval()

    def work() -> int:
        torch.onnx.export(model, (torch.zeros(1, 3, size, size),), out / "model.onnx", dynamo=False)
        return 1

    return work


PEERS = {"import": import_masks, "augment": augment, "cutout": cut_out, "export": export}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("source", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("number", type=int, help="a size in pixels, or epochs")
    parser.add_argument("--threads", type=int, required=True)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    options.out.mkdir()
    work = PEERS[options.peer](
        options.source, options.out, options.number, ThreadPoolExecutor(options.threads)
    )
    started = time.perf_counter()
    items = work()
    for path in options.out.iterdir():  # avocet's outputs are on the disk when it ends
        with path.open() as file:
            os.fdatasync(file)
    print(items / (time.perf_counter() - started))


if __name__ == "__main__":
    main()
