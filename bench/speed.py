"""Times avocet's commands beside the fastest peers, on the same input and threads, as a Markdown table."""

import argparse
import csv
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from bench.inputs import Inputs
from bench.measure import Bench, Run, processor_has

UNHELD = "ONNX Runtime, on AVX-512"


@dataclass
class Row:
    ours: Run
    rate: float  # items a second
    peers: dict[str, Run]  # each prints its rate, unless `rates` has it
    gflop: float = 0  # of matrix products for one item
    rates: dict[str, float] | None = None


def variants(b: Bench, name: str, *words: object, engines: tuple[str, ...]) -> dict[str, Run]:
    """A peer under each engine. ONNX Runtime has no bf16 on the CPU."""
    titles = {"eager": "PyTorch", "compiled": "torch.compile", "onnx": UNHELD if b.avx2 else "ONNX Runtime"}
    return {
        titles[engine]: b.peer(
            name, *words, "--engine", engine, "--precision", "f32" if engine == "onnx" else b.precision
        )
        for engine in engines
    }


def mask_birefnet(size: str, photos: int, gflop: float, b: Bench, inputs: Inputs) -> Row:
    photos = photos // (1 if b.precision == "bf16" else 2)
    weights, source = inputs.birefnet(size), inputs.ingested(inputs.photos("CUB_200_2011", photos))
    ours = b.network("mask", source, "-o", b.fresh("out"), "--model", weights, "--allow-blank")
    words = ("mask_torch", size, "--weights", weights, "--steps", 1, "--precision", b.precision)
    peers = {"PyTorch": b.peer(*words), "with plain malloc": b.peer(*words, keep_memory=False)}
    return Row(ours, photos / ours.seconds, peers, gflop)


def mask_quick(b: Bench, inputs: Inputs) -> Row:
    photos = 160 if b.precision == "bf16" else 64
    source = inputs.ingested(inputs.photos("CUB_200_2011", photos))
    ours = b.network("mask", source, "-o", b.fresh("out"), "--model", "quick")
    peers = variants(b, "mask_torch", "quick", "--batch", 2, "--steps", 6, engines=("eager", "onnx"))
    return Row(ours, photos / ours.seconds, peers, 63)


def train(recipe: str, gflop: float, b: Bench, inputs: Inputs) -> Row:
    """The last epoch counts, with its validation."""
    words: tuple[object, ...] = (inputs.masked_cub(), "--regime", "hybrid")
    if recipe != "two-stage":
        words = (
            inputs.cub(256),
            "--set",
            "batch=32",
            "--set",
            "micro_batch=32",
            "--set",
            "learning_rate=0.001",
        )
    ours = b.network("train", *words, "-o", b.fresh("out"), "--recipe", recipe, "--set", "max_epochs=2")
    last = list(csv.DictReader((b.work / "out" / "history.csv").read_text().splitlines()))[-1]
    peers = variants(b, "classify_torch", "train", recipe, "--steps", 3, engines=("eager", "compiled"))
    return Row(ours, int(last["samples"]) / float(last["seconds"]), peers, gflop)


@cache
def inference_peers(b: Bench) -> dict[str, Run]:
    words = ("infer", "two-stage", "--batch", 8, "--steps", 40)
    return variants(b, "classify_torch", *words, engines=("eager", "compiled", "onnx"))


def classify(command: str, b: Bench, inputs: Inputs) -> Row:
    photos = inputs.photos("birds" if command == "predict" else "CUB_200_2011", 3200)
    words: tuple[object, ...] = (photos,)
    if command == "eval":
        words = (inputs.ingested(photos), "-o", b.fresh("out"), "--split", "train")
    ours = b.network(command, inputs.trained(), *words)
    return Row(ours, 3200 / ours.seconds, inference_peers(b), 1.46)


def first_answer(b: Bench, inputs: Inputs) -> Row:
    words = ("predict", inputs.trained(), next(inputs.photos("CUB_200_2011", 4).rglob("*.jpg")))
    ours = sorted((b.network(*words) for _ in range(5)), key=lambda run: run.seconds)[2]
    return Row(ours, 1 / ours.seconds, {})


def warp(b: Bench, _: Inputs) -> Row:
    engine = (b.programs / "bench" / "bench_engine", "resnet18", "--work", "draw", "--steps", 500)
    ours = b.run(*engine, "--device", "cpu", "--precision", "f32")
    return Row(
        ours,
        ours.number,
        {"OpenCV": b.peer("warps", "opencv"), "Albumentations": b.peer("warps", "albumentations")},
    )


def ingest(source: str, count: int, litdata: bool, b: Bench, inputs: Inputs) -> Row:
    """The best of three, since the disk's pace varies most."""
    photos = inputs.photos(source, count)
    ours = min(
        (b.avocet("ingest", photos, "-o", b.fresh("out")) for _ in range(3)), key=lambda run: run.seconds
    )
    name, title = ("ingest_litdata", "LitData") if litdata else ("ingest_opencv", "OpenCV and h5py")
    peer = max((b.peer(name, photos, b.fresh("out")) for _ in range(3)), key=lambda run: run.number)
    return Row(ours, count / ours.seconds, {title: peer})


def study(b: Bench, inputs: Inputs) -> Row:
    archive = inputs.cub_archive(every=1 if b.precision == "bf16" else 3)
    variables = (
        f"data={archive}",
        f"work={b.fresh('out')}",
        "masker=quick",
        "seeds=1",
        "epochs=3",
        "device=cpu",
    )
    ours = b.avocet("run", "regimes", *variables)
    peer = b.peer("study_torch", archive, "--epochs", 3, "--precision", b.precision)
    return Row(ours, 1 / ours.seconds, {"PyTorch": peer}, rates={"PyTorch": 1 / peer.seconds})


ROWS: dict[str, Callable[[Bench, Inputs], Row]] = {
    "mask-large": partial(mask_birefnet, "large", 6, 2245),
    "mask-lite": partial(mask_birefnet, "lite", 12, 570),
    "mask-quick": mask_quick,
    "train-efficientnet": partial(train, "two-stage", 4.38),
    "train-resnet50": partial(train, "resnet50", 24.6),
    "train-sasp": partial(train, "sasp", 26.8),
    "eval": partial(classify, "eval"),
    "predict": partial(classify, "predict"),
    "first-answer": first_answer,
    "warp": warp,
    "ingest-224": partial(ingest, "birds", 10000, False),
    "ingest-cub": partial(ingest, "CUB_200_2011", 4000, False),
    "ingest-224-litdata": partial(ingest, "birds", 10000, True),
    "ingest-cub-litdata": partial(ingest, "CUB_200_2011", 4000, True),
    "study": study,
}


def pace(rate: float) -> str:
    return f"{rate:,.0f}/s" if rate >= 100 else f"{rate:.1f}/s" if rate >= 5 else f"{1 / rate:.2f} s"


def describe(name: str, row: Row, peak: float) -> str:
    rates = row.rates or {title: run.number for title, run in row.peers.items()}
    ranked = sorted(rates, key=lambda title: -rates[title])
    peers = "; ".join(f"{title} {pace(rates[title])}" for title in ranked)
    fair = [title for title in ranked if title != UNHELD]
    ratio = f"{row.rate / rates[fair[0]]:.2f}x" if fair else ""
    least = [min(run.megabytes for run in row.peers.values())] if ranked else []
    memory = " / ".join(f"{megabytes:,.0f}" for megabytes in [row.ours.megabytes, *least])
    floor = f"{row.rate * row.gflop / peak:.0%}" if row.gflop else ""
    return f"| {name} | {pace(row.rate)} | {peers} | {ratio} | {memory} | {floor} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"default: all of {', '.join(ROWS)}")
    parser.add_argument(
        "--data", type=Path, default=os.environ.get("AVOCET_TEST_DATA"), help="holds birds/ and CUB_200_2011/"
    )
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--work", type=Path, default=Path("build/bench-work"))
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--avx2", action="store_true", help="hold avocet and its peers to AVX2 and f32")
    options = parser.parse_args()
    if not options.data or not set(options.rows) <= ROWS.keys():
        parser.error(f"give --data or AVOCET_TEST_DATA, and rows from: {', '.join(ROWS)}")
    precision = "bf16" if processor_has("avx512_bf16") and not options.avx2 else "f32"
    held = options.avx2 and processor_has("avx512f")
    bench = Bench(options.build.resolve(), options.work.resolve(), options.threads, precision, held)
    if held:
        print("Held to AVX2. ONNX Runtime cannot be held, so it is shown but left out of the ratios.")
    peak = bench.peer("matrix_peak", bench.precision).number
    print(f"{bench.threads} threads, {bench.precision}; a large matrix product runs at {peak:.0f} GFLOP/s\n")
    print(
        "| row | avocet | peers, fastest first | ratio | peak MB, ours / their least | share of floor |\n"
        + "|---" * 6
        + "|"
    )
    for name in options.rows or ROWS:
        started = time.perf_counter()
        print(describe(name, ROWS[name](bench, Inputs(bench, options.data)), peak), flush=True)
        print(f"({name} took {time.perf_counter() - started:.0f} s)", file=sys.stderr)


if __name__ == "__main__":
    main()
