"""Times `ingest` on each kind of source, and every `shards` tool, at several sizes and in both forms."""

import argparse
import os
import shutil
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

from PIL import Image

from bench.inputs import Inputs
from bench.measure import Bench

# name: the real photos, how many, and the form that each is saved in again
SOURCES: dict[str, tuple[str, int, tuple[str, tuple[int, int] | None] | None]] = {
    "few": ("birds", 100, None),
    "224": ("birds", 6000, None),
    "cub": ("CUB_200_2011", 2000, None),
    "png": ("birds", 1000, (".png", None)),
    "webp": ("CUB_200_2011", 300, (".webp", None)),
    "12mp": ("CUB_200_2011", 24, (".jpg", (4000, 3000))),
}
INGESTS = [
    *((source, "folder", 224, "raw") for source in SOURCES),
    *((source, packing, 224, "raw") for source in ("224", "cub") for packing in ("zip", "gztar")),
    *((source, "folder", 224, "jpeg") for source in ("224", "cub")),
    *(("cub", "folder", size, "raw") for size in (64, 448)),
]
# Synthetic, since the audit passes over repeated photos: photos of each class, the size, the storage form.
SETS = [(10, 224, "raw"), (200, 224, "raw"), (200, 224, "jpeg"), (200, 64, "raw"), (50, 448, "raw")]
CLASSES = 20
# name: avocet's words, and the work of bench/peers/shard_tools.py that it stands beside
TOOLS = {
    "info": ("shards info SET", None),
    "verify": ("shards verify SET", "checksum"),
    "split": ("shards split SET -o OUT", "copy"),
    "select": ("shards select SET -o OUT --per-class 1000", "copy"),
    "merge": ("shards merge SET SET -o OUT", "copy"),
    "export": ("shards export SET -o OUT", "folders"),
    "webdataset": ("shards export SET -o OUT --format webdataset", "tars"),
    "audit": ("shards audit SET -o OUT", None),
    "onto": ("ingest FEW --onto SET -o OUT", None),
}

Timing = tuple[int, float, float, float | None]  # photos, our seconds and megabytes, the peer's seconds


def source_of(inputs: Inputs, name: str, packing: str = "folder") -> Path:
    origin, count, form = SOURCES[name]
    folder = photos = inputs.photos(origin, count)

    def save_again(target: Path) -> None:
        assert form
        for path in photos.rglob("*.jpg"):
            image = Image.open(path).convert("RGB")
            (target / path.parent.name).mkdir(parents=True, exist_ok=True)
            saved = target / path.parent.name / (path.stem + form[0])
            image.resize(form[1] or image.size).save(saved, quality=92)

    def pack(target: Path) -> None:
        Path(shutil.make_archive(str(target), packing, folder)).rename(target)

    if form:
        folder = inputs.kept(f"photos-{name}", save_again)
    return folder if packing == "folder" else inputs.kept(f"photos-{name}-{packing}", pack)


def time_ingest(inputs: Inputs, name: str, packing: str, size: int, store: str) -> Timing:
    b, count = inputs.bench, SOURCES[name][1]
    source, options = source_of(inputs, name, packing), ("--size", size, "--store", store)
    ours = b.avocet("ingest", source, "-o", b.fresh("out"), *options)
    peer = b.peer("ingest_opencv", source, b.fresh("out"), *options)
    return count, ours.seconds, ours.megabytes, count / peer.number


def time_tool(inputs: Inputs, tool: str, per_class: int, size: int, store: str) -> Timing:
    b = inputs.bench
    counts = ("--classes", CLASSES, "--train", per_class, "--valid", 0, "--test", 0)
    drawn = inputs.kept(f"drawn-{per_class}.zip", lambda path: b.avocet("synth", "-o", path, *counts))
    data = inputs.kept(
        f"drawn-{per_class}-{size}-{store}",
        lambda path: b.avocet("ingest", drawn, "-o", path, "--size", size, "--store", store),
    )
    command, work = TOOLS[tool]
    paths = {"SET": data, "FEW": source_of(inputs, "few"), "OUT": b.fresh("out")}
    ours = b.avocet(*(paths.get(word, word) for word in command.split()))
    peer = b.peer("shard_tools", work, data, b.fresh("out")).number if work else None
    return CLASSES * per_class, ours.seconds, ours.megabytes, peer


def rows(inputs: Inputs) -> Iterator[tuple[str, Callable[[], Timing]]]:
    for name, packing, size, store in INGESTS:
        yield (
            f"ingest-{name}-{packing}-{size}-{store}",
            partial(time_ingest, inputs, name, packing, size, store),
        )
    for tool in TOOLS:
        for per_class, size, store in SETS:
            title = f"{tool}-{CLASSES * per_class}-{size}-{store}"
            yield title, partial(time_tool, inputs, tool, per_class, size, store)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=["*"], help="patterns, such as 'ingest-cub-*' or '*-jpeg'")
    parser.add_argument("--data", type=Path, default=os.environ.get("AVOCET_TEST_DATA"))
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--work", type=Path, default=Path("build/bench-work"))
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    if not options.data:
        parser.error("give --data or AVOCET_TEST_DATA")
    bench = Bench(options.build.resolve(), options.work.resolve(), options.threads, "f32")
    print("| row | photos | avocet | peak MB | peer | ratio |\n" + "|---" * 6 + "|")
    for title, measure in rows(Inputs(bench, options.data)):
        if any(fnmatch(title, pattern) for pattern in options.rows):
            measure()  # makes the inputs, and brings them into memory
            count, seconds, megabytes, peer = measure()
            beside = f"{peer:.2f} s | {peer / seconds:.2f}x" if peer else " | "
            print(f"| {title} | {count:,} | {seconds:.2f} s | {megabytes:,.0f} | {beside} |", flush=True)


if __name__ == "__main__":
    main()
