"""Ingests photos with OpenCV and h5py in several processes, and prints images a second.

It is tuned to be a hard peer: each process reads, decodes and writes whole shards by itself, so no pixel
crosses a process boundary. Like `avocet ingest`, it leaves its files on the disk. It does less: it keeps no
sources, hashes or checksums, and takes each photo's folder for its class.
"""

import argparse
import multiprocessing
import os
import tarfile
import time
import zipfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import batched
from pathlib import Path

import cv2
import h5py
import numpy as np

SHARD_ROWS = 128
JPEG_SETTINGS = (
    *(cv2.IMWRITE_JPEG_QUALITY, 95),
    *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
)

Photo = tuple[str, bytes | None]  # a name, and its bytes if only the parent can read them


def is_photo(name: str) -> bool:
    return name.lower().endswith((".jpg", ".jpeg", ".png", ".webp"))


def photos(source: Path) -> Iterator[Photo]:
    if source.is_dir():
        for folder, _, names in os.walk(source):
            yield from ((f"{folder}/{name}", None) for name in sorted(names) if is_photo(name))
    elif zipfile.is_zipfile(source):
        with zipfile.ZipFile(source) as archive:
            yield from ((name, None) for name in archive.namelist() if is_photo(name))
    else:
        with tarfile.open(source) as stream:
            for member in stream:
                if is_photo(member.name) and (file := stream.extractfile(member)):
                    yield member.name, file.read()


@cache
def reader(source: Path) -> Callable[[str], bytes]:
    return (lambda name: Path(name).read_bytes()) if source.is_dir() else zipfile.ZipFile(source).read


@cache
def shard_buffer(size: int) -> np.ndarray:
    return np.empty((SHARD_ROWS, size, size, 3), np.uint8)


def write_shard(source: Path, out: Path, size: int, jpeg: bool, shard: tuple[int, tuple[Photo, ...]]) -> int:
    number, rows = shard
    images = shard_buffer(size)[: len(rows)]
    for slot, (name, data) in zip(images, rows, strict=True):
        image = cv2.imdecode(np.frombuffer(data or reader(source)(name), np.uint8), cv2.IMREAD_COLOR_RGB)
        if image is None:
            raise ValueError(f"{name} is not an image")
        if image.shape == slot.shape:
            slot[:] = image
        else:
            cv2.resize(image, (size, size), slot, interpolation=cv2.INTER_AREA)
    with h5py.File(out / f"{number:05}.h5", "w") as file:
        if jpeg:
            pieces = [cv2.imencode(".jpg", image, JPEG_SETTINGS)[1] for image in images]
            file["jpeg"], file["sizes"] = np.concatenate(pieces), [len(piece) for piece in pieces]
        else:
            file["images"] = images
        file["keys"] = np.array([name.encode() for name, _ in rows])
        file["classes"] = np.array([name.split("/")[-2].encode() for name, _ in rows])
    return len(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="a folder, zip or tar")
    parser.add_argument("out", type=Path)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--size", type=int, default=224)
    parser.add_argument("--store", choices=("raw", "jpeg"), default="raw")
    options = parser.parse_args()

    start = time.perf_counter()
    options.out.mkdir(parents=True, exist_ok=True)
    cv2.setNumThreads(1)
    write = partial(write_shard, options.source, options.out, options.size, options.store == "jpeg")
    with multiprocessing.get_context("fork").Pool(options.threads) as pool:
        count = sum(pool.imap_unordered(write, enumerate(batched(photos(options.source), SHARD_ROWS))))
    for path in options.out.iterdir():
        with path.open("rb") as file:
            os.fdatasync(file.fileno())
    print(f"{count / (time.perf_counter() - start):.1f}")


if __name__ == "__main__":
    main()
