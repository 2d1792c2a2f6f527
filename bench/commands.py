"""Times the commands that bench/speed.py leaves out, on sets of several sizes and forms."""

import argparse
import csv
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from PIL import Image, ImageDraw

from bench.inputs import Inputs
from bench.measure import Bench, Run

# name: the photos, the stored size, the storage form
SETS = {
    "cub": ("cub", 224, "raw"),
    "cub-jpeg": ("cub", 224, "jpeg"),
    "cub-96": ("cub", 96, "raw"),
    "cub-448": ("cub", 448, "raw"),
    "525-classes": ("many", 64, "raw"),
    "525-classes-jpeg": ("many", 64, "jpeg"),
}


@dataclass
class Timing:
    ours: Run
    rate: float  # items a second
    peer: Run | None = None  # it prints its rate


@dataclass
class Case:
    """One set, and what the commands need of it."""

    bench: Bench
    inputs: Inputs
    name: str

    def photos(self) -> Path:
        if SETS[self.name][0] == "cub":
            return self.inputs.data / "CUB_200_2011" / "images"

        def draw(folder: Path) -> None:
            counts = ("--classes", 525, "--train", 10, "--valid", 1, "--test", 5, "--size", 64)
            self.bench.avocet("synth", "-o", folder.with_suffix(".zip"), *counts)
            shutil.unpack_archive(folder.with_suffix(".zip"), folder)

        return self.inputs.kept("525-classes", draw)

    def count(self) -> int:
        return len(list(self.photos().rglob("*.jpg")))

    def masks(self) -> Path:
        def draw(folder: Path) -> None:
            for path in self.photos().rglob("*.jpg"):
                mask = Image.new("L", Image.open(path).size)
                ImageDraw.Draw(mask).ellipse(
                    [side * share for share in (0.2, 0.8) for side in mask.size], 255
                )
                target = folder / path.relative_to(self.photos()).with_suffix(".png")
                target.parent.mkdir(parents=True, exist_ok=True)
                mask.save(target)

        return self.inputs.kept(f"{SETS[self.name][0]}-masks", draw)

    def plain(self) -> Path:
        kind, size, store = SETS[self.name]
        source = self.photos().parent if kind == "cub" else self.photos()
        words = ("--size", size, "--store", store)
        return self.inputs.kept(
            f"{self.name}.plain", lambda path: self.bench.avocet("ingest", source, "-o", path, *words)
        )

    def masked(self) -> Path:
        return self.inputs.kept(
            f"{self.name}.masked",
            lambda path: self.bench.avocet("mask", self.plain(), "-o", path, "--from", self.masks()),
        )

    def run(self) -> Path:
        words = ("--set", "max_epochs=1", "--set", "stage2.epochs=0")
        return self.inputs.kept(
            f"{self.name}.run", lambda path: self.bench.network("train", self.masked(), "-o", path, *words)
        )

    def out(self) -> Path:
        return self.bench.fresh("out")

    def peer(self, *words: object) -> Run:
        return self.bench.peer("commands", *words)

    def inference_batch(self) -> int:
        """PyTorch is fastest with about 8 photos of 224 pixels."""
        return max(8 * 224**2 // SETS[self.name][1] ** 2, 1)

    def pytorch(self, work: str, batch: int) -> Run:
        """Eager, and fed from memory."""
        options = ("--batch", batch, "--size", SETS[self.name][1], "--precision", self.bench.precision)
        return self.bench.peer("classify_torch", work, "two-stage", *options, "--steps", 3)


def import_masks(c: Case) -> Timing:
    ours = c.bench.avocet("mask", c.plain(), "-o", c.out(), "--from", c.masks())
    return Timing(ours, c.count() / ours.seconds, c.peer("import", c.masks(), c.out(), SETS[c.name][1]))


def augment(c: Case) -> Timing:
    epochs = 4
    ours = c.bench.avocet("augment", c.masked(), "-o", c.out(), "--regime", "hybrid", "--epochs", epochs)
    samples = int(ours.output.split(": ")[-1].split()[0])
    raw = SETS[c.name][2] == "raw"
    return Timing(
        ours, samples / ours.seconds, c.peer("augment", c.masked(), c.out(), epochs) if raw else None
    )


def train(batch: int) -> Callable[[Case], Timing]:
    """The second epoch of fine-tuning counts, with its validation."""

    def time(c: Case) -> Timing:
        keys = ("stage1.epochs=0", "max_epochs=2", f"batch={batch}", f"micro_batch={batch}")
        ours = c.bench.network("train", c.masked(), "-o", c.out(), *(f"--set={key}" for key in keys))
        *_, last = csv.DictReader((c.bench.work / "out" / "history.csv").read_text().splitlines())
        return Timing(ours, int(last["samples"]) / float(last["seconds"]), c.pytorch("train", batch))

    return time


def evaluate(c: Case) -> Timing:
    ours = c.bench.network("eval", c.run(), c.masked(), "-o", c.out())
    return Timing(ours, int(ours.output.split()[0]) / ours.seconds, c.pytorch("infer", c.inference_batch()))


def predict(c: Case) -> Timing:
    ours = c.bench.network("predict", c.run(), c.photos())
    return Timing(ours, c.count() / ours.seconds, c.pytorch("infer", c.inference_batch()))


def explain(c: Case) -> Timing:
    ours = c.bench.network("explain", c.run(), "--data", c.masked(), "-o", c.out())
    return Timing(ours, 1 / ours.seconds)


def export(c: Case) -> Timing:
    ours = c.bench.avocet("export", c.run(), "-o", c.out() / "model.onnx")
    return Timing(ours, 1 / ours.seconds, c.peer("export", c.run(), c.out(), SETS[c.name][1]))


def compare(c: Case) -> Timing:
    """Four models with ten seeds each: copies of one evaluation."""
    c.bench.network("eval", c.run(), c.masked(), "-o", c.bench.fresh("eval"))
    copies = [c.bench.fresh(f"eval-{number}") for number in range(40)]
    for number, copy in enumerate(copies):
        shutil.copytree(c.bench.work / "eval", copy)
        text = (copy / "metrics.json").read_text().replace('"seed": 0', f'"seed": {number // 4}')
        (copy / "metrics.json").write_text(text.replace('"name": null', f'"name": "model {number % 4}"'))
    ours = c.bench.avocet("compare", *copies, "-o", c.out())
    return Timing(ours, 1 / ours.seconds)


def cut_out(c: Case) -> Timing:
    """All but the network, which runs at its smallest."""
    ours = c.bench.network("cutout", c.photos(), "-o", c.out(), "--model", "quick", "--resolution", 56)
    return Timing(ours, c.count() / ours.seconds, c.peer("cutout", c.photos(), c.out(), 56))


def run_manifest(c: Case) -> Timing:
    """Jobs that read the set and do next to nothing. Make hashes no input, and keeps no log or record."""
    jobs, work = 300, c.out()
    work.mkdir()
    (work / "m.yaml").write_text(
        f"variables: {{set: , n: {{count: {jobs}}}}}\n"
        "stages: {a: {matrix: n, inputs: $set, outputs: $work/$n, run: touch $work/$n}}\n"
    )
    (work / "Makefile").write_text(f"all: $(shell seq {jobs})\n%:\n\ttouch $@\n")
    threads = f"-j{c.bench.threads}"
    ours = c.bench.avocet("run", work / "m.yaml", f"set={c.masked()}", f"work={work / 'work'}", threads)
    make = c.bench.run("make", "-C", work, threads)
    return Timing(ours, jobs / ours.seconds, replace(make, output=str(jobs / make.seconds)))


COMMANDS: dict[str, Callable[[Case], Timing]] = {
    "mask-from": import_masks,
    "augment": augment,
    "train-8": train(8),
    "train-32": train(32),
    "train-128": train(128),
    "eval": evaluate,
    "predict": predict,
    "explain": explain,
    "export": export,
    "compare": compare,
    "cutout": cut_out,
    "run": run_manifest,
}


def pace(rate: float) -> str:
    return f"{rate:,.0f}/s" if rate >= 15 else f"{1 / rate:.2f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commands", nargs="+", choices=COMMANDS, default=COMMANDS)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument(
        "--data", type=Path, default=os.environ.get("AVOCET_TEST_DATA"), help="holds CUB_200_2011/"
    )
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--work", type=Path, default=Path("build/bench-work"))
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--precision", choices=["f32", "bf16"], default="bf16")
    options = parser.parse_args()
    if not options.data:
        parser.error("give --data or AVOCET_TEST_DATA")
    bench = Bench(options.build.resolve(), options.work.resolve(), options.threads, options.precision)
    print("| command | set | avocet | peak MB | peer | ratio |\n" + "|---" * 6 + "|")
    for name in options.sets:
        for command in options.commands:
            if (command, name) == ("train-128", "cub-448"):
                continue  # it would take 16 GB
            t = COMMANDS[command](Case(bench, Inputs(bench, options.data), name))
            peer = f"{pace(t.peer.number)} | {t.rate / t.peer.number:.1f}x" if t.peer else " |"
            print(f"| {command} | {name} | {pace(t.rate)} | {t.ours.megabytes:,.0f} | {peer} |", flush=True)


if __name__ == "__main__":
    main()
