"""--onto, --part and resuming."""

import random
import re
import resource
import signal
import tempfile
from pathlib import Path

import numpy as np
import pytest
from archives import describe, folder_bytes, pack, photo_tree, read_split, write_tree
from ingesting import ingest, ingest_files, jpeg, jpegs
from programs import avocet


@pytest.mark.parametrize("store", ["raw", "jpeg"])
def test_onto_keeps_what_there_was(tmp_path, store):
    old = jpegs("train/owl/1.jpg", "train/wren/1.jpg", "test/wren/1.jpg")
    base = ingest_files(tmp_path, old, "--store", store, "--fit", "pad")
    new = jpegs("train/auk/1.jpg", "valid/Wren/2.jpg", "train/wren/1.jpg")
    new |= {"train/owl/1.jpg": jpeg(1), "train/wren/copy.jpg": old["test/wren/1.jpg"]}
    grown = ingest(write_tree(tmp_path / "new", new), tmp_path / "grown", "--onto", base.folder, size=None)

    assert grown.classes == ["owl", "wren", "auk"]
    assert grown.samples == base.samples | {
        "train/auk/1.jpg": ("train", "auk"),
        "valid/Wren/2.jpg": ("valid", "wren"),
        "added-1/train/owl/1.jpg": ("train", "owl"),
        "train/wren/copy.jpg": ("test", "wren"),
    }
    assert (grown.folder / "train-00000.h5").samefile(base.folder / "train-00000.h5")
    test = read_split(grown.folder, "test")
    assert test["generation"].tolist() == [0, 1] and test["group"][0] == test["group"][1]
    assert np.array_equal(*test["images"]) and test["sources"][1] == old["test/wren/1.jpg"]

    before = grown.samples
    again = ingest(tmp_path / "new", grown.folder, "--onto", grown.folder)
    assert again.samples == before and "5 images are in" in again.stderr


def test_onto_refuses_another_size(tmp_path):
    base = ingest_files(tmp_path, jpegs("a/1.jpg"))
    refused = ingest(tmp_path / "source", tmp_path / "grown", "--onto", base.folder, size=32, status=2)
    assert "was made with --size 16" in refused.stderr


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    tree = photo_tree(tmp_path_factory.mktemp("growth") / "tree", counts={"train": 10, "test": 4})
    write_tree(tree, {"train/class0/004.jpg": b"", "test/class2/zzz.jpg": b"", "notes.txt": "x"})
    return pack(tree, tree.with_name("a.zip"))


ROWS = ("--shard-rows", 4)


@pytest.fixture(scope="module")
def whole(archive):
    return ingest(archive, archive.with_name("whole"), *ROWS).folder


def test_a_rejected_file_shortens_only_its_shard(whole):
    counts = {
        name: [s["count"] for s in split["shards"]] for name, split in describe(whole)["splits"].items()
    }
    assert counts == {"train": [4, 3, 4, 4, 4, 4, 4, 2], "test": [4, 4, 4]}


def test_merged_parts_equal_the_single_run(archive, whole, tmp_path):
    parts = [ingest(archive, tmp_path / f"p{i}", *ROWS, "--part", f"{i}/3").folder for i in (2, 3, 1)]
    avocet("shards", "merge", *parts, "-o", tmp_path / "set")
    assert folder_bytes(tmp_path / "set") == folder_bytes(whole)

    assert (
        "part 1 of 3 is missing"
        in avocet("shards", "merge", *parts[:2], "-o", tmp_path / "x", status=1).stderr
    )
    ingest(archive, parts[0], "--shard-rows", 5, "--part", "2/3")
    assert "different jobs" in avocet("shards", "merge", *parts, "-o", tmp_path / "x", status=1).stderr
    assert "only part 1 of 3" in ingest(archive, tmp_path / "x", "--onto", parts[2], status=1).stderr


def test_resuming_keeps_good_shards_and_replaces_bad_ones(archive, whole, tmp_path):
    ingest(archive, tmp_path / "set", *ROWS, "--strict", status=1)
    partial = tmp_path / "set.partial"
    (tmp_path / "kept").hardlink_to(partial / "train-00001.h5")
    (partial / "train-00002.sources.h5").unlink()
    (partial / "train-00003.h5").chmod(0o644)
    with open(partial / "train-00003.h5", "r+b") as file:
        file.seek(4200)
        file.write(bytes(100))
    assert "resuming" in ingest(archive, tmp_path / "set", *ROWS).stderr
    assert folder_bytes(tmp_path / "set") == folder_bytes(whole)
    assert (tmp_path / "kept").samefile(tmp_path / "set/train-00001.h5")


@pytest.mark.parametrize("limit", [5000, 9000])
def test_a_failed_write_is_an_error_and_resumes(archive, whole, tmp_path, limit):
    def fill_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    message = ingest(archive, tmp_path / "set", *ROWS, status=1, preexec_fn=fill_disk).stderr
    assert "cannot write" in message and "File too large" in message and not (tmp_path / "set").exists()
    assert folder_bytes(ingest(archive, tmp_path / "set", *ROWS).folder) == folder_bytes(whole)


@pytest.mark.parametrize("store", ["raw", "jpeg"])
def test_resuming_keeps_the_rows_of_unfinished_shards(tmp_path, store):
    """In random order no shard is whole until near the end. A limit on file sizes stops the run midway."""
    tree = photo_tree(tmp_path / "tree", counts={"train": 40}, size=(200, 160))
    archive = pack(tree, tmp_path / "a.tgz", order=lambda paths: random.Random(0).sample(sorted(paths), 120))
    options = ("--shard-rows", 40, "--store", store, "--threads", 2)
    whole = ingest(archive, tmp_path / "whole", *options, size=8).folder
    limit = (whole / "train-00000.sources.h5").stat().st_size * 3 // 4

    def stop_and_resume(name, spoil):
        fill_disk = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))  # noqa: E731
        ingest(archive, tmp_path / name, *options, size=8, status=1, preexec_fn=fill_disk)
        assert not list(tmp_path.glob(f"{name}.partial/*.h5"))
        spoil(tmp_path / f"{name}.partial")
        done = ingest(archive, tmp_path / name, *options, size=8)
        assert folder_bytes(done.folder) == folder_bytes(whole)
        return int(re.search(r"(\d+) images are left", done.stderr)[1])

    def lose_writes(partial):
        for pattern in ("train-00000*journal*", "train-00001.sources*", "train-00002.h5.spool*"):
            path = next(partial.glob(pattern))
            data = path.read_bytes()
            path.write_bytes(data[: len(data) * 3 // 4] + bytes(len(data)))

    assert stop_and_resume("kept", lambda _: None) < 55 < stop_and_resume("spoilt", lose_writes)


def test_onto_copies_where_it_cannot_link(whole, tmp_path):
    new = write_tree(tmp_path / "new", jpegs("auk/1.jpg"))
    linked = ingest(new, tmp_path / "grown", "--onto", whole).folder
    with tempfile.TemporaryDirectory(dir="/dev/shm") as other:
        if Path(other).stat().st_dev == whole.stat().st_dev:
            pytest.skip("/dev/shm is the file system of the tests")
        copied = ingest(new, Path(other, "grown"), "--onto", whole).folder
        assert folder_bytes(copied) == folder_bytes(linked)
        status = (copied / "train-00000.h5").stat()
        assert status.st_nlink == 1 and not status.st_mode & 0o222


def test_more_shards_than_open_files(tmp_path):
    def few_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24))

    names = [f"a/{photo}-{shard}.jpg" for shard in range(2) for photo in range(40)]
    tree = write_tree(tmp_path / "tree", dict.fromkeys(names, jpeg(0)))
    archive = pack(tree, tmp_path / "a.tgz", order=lambda _: [tree / name for name in names])
    options = ("--shard-rows", 2, "--threads", 2)
    made = ingest(archive, tmp_path / "set", *options, preexec_fn=few_files)
    assert len(describe(made.folder)["splits"]["train"]["shards"]) == 40
    assert (
        len(
            ingest(archive, tmp_path / "again", "--onto", made.folder, *options, preexec_fn=few_files).samples
        )
        == 80
    )
