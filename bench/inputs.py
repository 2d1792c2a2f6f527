"""What the benchmarks read, made from the real photographs and kept in the work folder."""

import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.measure import Bench


@dataclass
class Inputs:
    bench: Bench
    data: Path

    def kept(self, name: str, make: Callable[[Path], object]) -> Path:
        path = self.bench.work / "inputs" / name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            make(path)
        return path

    def photos(self, source: str, count: int) -> Path:
        """Class folders with `count` photos of `birds` or `CUB_200_2011`, repeated if there are too few."""

        def copy(folder: Path) -> None:
            paths = sorted((self.data / source).rglob("*.jpg"))
            for index in range(count):
                path = paths[index * 101 % len(paths)]
                (folder / path.parent.name).mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, folder / path.parent.name / f"{index}.jpg")

        return self.kept(f"{source}-{count}", copy)

    def ingested(self, source: Path, size: int = 224) -> Path:
        return self.kept(
            f"{source.name}-at-{size}",
            lambda path: self.bench.avocet("ingest", source, "-o", path, "--size", size),
        )

    def cub(self, size: int = 224) -> Path:
        return self.ingested(self.data / "CUB_200_2011", size)

    def cub_archive(self, every: int = 1) -> Path:
        """An archive in CUB's layout, of one photo in `every`."""

        def pack(path: Path) -> None:
            source, copy = self.data / "CUB_200_2011", self.bench.fresh("CUB_200_2011")
            for line in (source / "images.txt").read_text().splitlines()[::every]:
                photo = Path("images", line.split()[1])
                (copy / photo).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source / photo, copy / photo)
            for index in source.glob("*.txt"):
                lines = index.read_text().splitlines(keepends=True)
                (copy / index.name).write_text("".join(lines[:: 1 if index.stem == "classes" else every]))
            self.bench.run("tar", "czf", path, "--remove-files", "-C", copy.parent, copy.name)

        return self.kept(f"cub-{every}.tgz", pack)

    def masked_cub(self) -> Path:
        words = ("--model", "quick", "--resolution", 224)
        return self.kept("masked", lambda path: self.bench.network("mask", self.cub(), "-o", path, *words))

    def trained(self) -> Path:
        words = ("--set", "max_epochs=1")
        return self.kept("run", lambda path: self.bench.network("train", self.cub(), "-o", path, *words))

    def birefnet(self, size: str) -> Path:
        """Seeded weights in the official format. They cost what the real ones do, and mean nothing."""
        make = (sys.executable, "-m", "bench.peers.birefnets", size)
        return self.kept(f"{size}.safetensors", lambda path: self.bench.run(*make, path))
