"""What a script would do in place of `avocet shards TOOL`. Prints its seconds, leaving out its imports."""

import argparse
import io
import json
import multiprocessing
import os
import shutil
import subprocess
import tarfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2
import h5py
import numpy as np

PIECE_ROWS = 128

Piece = tuple[Path, int]  # a shard, and the first of some rows


def pngs(piece: Piece) -> Iterator[tuple[str, int, bytes]]:
    path, first = piece
    with h5py.File(path, locking=False) as file:
        labels = file["labels"][first : first + PIECE_ROWS]
        if "images" in file:
            images = [
                cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR) for rgb in file["images"][first : first + PIECE_ROWS]
            ]
        else:
            offsets = file["offsets"][first : first + PIECE_ROWS + 1]
            pieces = np.split(file["jpeg"][offsets[0] : offsets[-1]], offsets[1:-1] - offsets[0])
            images = [cv2.imdecode(data, cv2.IMREAD_COLOR) for data in pieces]
    for row, (image, label) in enumerate(zip(images, labels, strict=True), first):
        yield f"{path.stem}-{row}", label, cv2.imencode(".png", image)[1].tobytes()


def write_folders(out: Path, piece: Piece) -> None:
    for name, label, data in pngs(piece):
        (out / str(label)).mkdir(exist_ok=True)
        (out / str(label) / f"{name}.png").write_bytes(data)


def write_tar(out: Path, piece: Piece) -> None:
    with tarfile.open(out / f"{piece[0].stem}-{piece[1]}.tar", "w") as tar:
        for name, label, data in pngs(piece):
            for extension, content in ((".png", data), (".cls", b"%d" % label)):
                member = tarfile.TarInfo(name + extension)
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))


def checksum(_: Path, path: Path) -> None:
    subprocess.run(["xxhsum", "-H2", "--quiet", path], check=True, stdout=subprocess.DEVNULL)


def copy(out: Path, path: Path) -> None:
    shutil.copyfile(path, out / path.name)


def main() -> None:
    by_piece: dict[str, Callable[[Path, Piece], None]] = {"folders": write_folders, "tars": write_tar}
    by_file: dict[str, Callable[[Path, Path], None]] = {"checksum": checksum, "copy": copy}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", choices=[*by_piece, *by_file])
    parser.add_argument("set", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--threads", type=int, required=True)
    options = parser.parse_args()

    start = time.perf_counter()
    options.out.mkdir()
    cv2.setNumThreads(1)
    splits = json.loads((options.set / "set.json").read_text())["splits"].values()
    pieces = [
        (options.set / shard["file"], first)
        for split in splits
        for shard in split["shards"]
        for first in range(0, shard["count"], PIECE_ROWS)
    ]
    with multiprocessing.get_context("fork").Pool(options.threads) as pool:
        if options.work in by_piece:
            pool.map(partial(by_piece[options.work], options.out), pieces, 1)
        else:
            pool.map(partial(by_file[options.work], options.out), options.set.glob("*.h5"), 1)
    if options.work != "checksum":
        subprocess.run(["sync", "--file-system", os.fspath(options.out)], check=True)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
