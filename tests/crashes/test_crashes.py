"""Interrupted programs resume to the bytes of an unbroken run.

AVOCET_KILLS sets the number of kills, which are shared among the four programs; 200 is the full check.
"""

import csv
import os
import random
import resource
import shutil
import signal
import subprocess
import time

import pytest
from archives import folder_bytes, pack, photo_tree
from programs import BUILD, avocet, call
from runs import settings

pytestmark = pytest.mark.unsanitized

PROGRAMS = ("ingest", "mask", "augment", "train")
KILLS = int(os.environ.get("AVOCET_KILLS", 8))
AVOCET = BUILD / "bin" / "avocet"


class Job:
    """One command, which works in a folder that also holds its cache, and the result of an unbroken run."""

    def __init__(self, folder, *words):
        self.words, self.folder, self.out = [*map(str, words), "--threads", "2"], folder, folder / "out"
        self.env = {"AVOCET_CACHE": str(folder / "cache")}
        avocet(*self.words, "-o", folder / "warm-up", env=self.env)  # any download happens here
        self.clear()
        start = time.monotonic()
        self.run()
        self.seconds, self.expected = time.monotonic() - start, self.result()

    def clear(self):
        shutil.rmtree(self.folder, ignore_errors=True)

    def run(self, **options):
        return call(AVOCET, *self.words, "-o", self.out, env=self.env, **options)

    def start(self):
        command = [AVOCET, *self.words, "-o", self.out]
        return subprocess.Popen(
            command, env=os.environ | self.env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )

    def result(self):
        files = folder_bytes(self.out)
        if "history.csv" in files:
            rows = csv.DictReader(files["history.csv"].decode().splitlines())
            files["history.csv"] = [row | {"seconds": None} for row in rows]
        return files

    def check(self):
        result = self.result()
        assert [name for name in result | self.expected if result.get(name) != self.expected.get(name)] == []

    def finish_and_check(self):
        self.run()
        self.check()
        assert {path.name for path in self.folder.iterdir()} <= {"out", "cache"}


@pytest.fixture(scope="module")
def commands(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    tree = photo_tree(folder / "many", counts={"train": 40, "test": 5})
    many = pack(
        tree, folder / "many.tgz", order=lambda paths: random.Random(0).sample(sorted(paths), len(paths))
    )
    avocet("ingest", photo_tree(folder / "few"), "-o", folder / "plain", "--size", 32, "--shard-rows", 4)
    mask = ("mask", folder / "plain", "--model", "quick", "--resolution", 56, "--allow-blank")
    avocet(*mask, "-o", folder / "masked", env={"AVOCET_CACHE": str(folder / "cache")})
    keys = {"head": 16, "batch": 8, "micro_batch": 8, "max_epochs": 2}
    return {
        "ingest": ("ingest", many, "--size", 32, "--shard-rows", 8),
        "mask": mask,
        "augment": ("augment", folder / "masked", "--regime", "hybrid", "--epochs", 60),
        "train": (
            "train",
            folder / "masked",
            "--regime",
            "cutout",
            "--checkpoint-seconds",
            0.05,
            *settings(keys),
        ),
    }


@pytest.fixture(scope="module", params=PROGRAMS)
def prepared(request, commands, tmp_path_factory):
    job = Job(tmp_path_factory.mktemp(request.param), *commands[request.param])
    yield job
    job.clear()


@pytest.fixture
def job(prepared):
    prepared.clear()
    return prepared


def test_kills_at_random_moments(job):
    dice, kills, left = random.Random(job.words[0]), 0, 0
    while kills < KILLS / len(PROGRAMS):
        job.clear()
        for _ in range(dice.choice((1, 2, 3))):
            process = job.start()
            time.sleep(dice.uniform(0, job.seconds))
            process.send_signal(dice.choice((signal.SIGKILL, signal.SIGKILL, signal.SIGINT)))
            notes = process.communicate()[1]
            assert process.returncode in (0, -signal.SIGKILL, -signal.SIGINT), notes
            kills += process.returncode != 0
            left += job.out.with_suffix(".partial").exists()
            if job.out.exists():
                job.check()
        job.finish_and_check()
    print(f"{job.words[0]}: {kills} kills, of which {left} left a partial folder")


def test_a_full_disk(job):
    """A limit on the size of files makes writes fail part of the way, as a full disk does."""
    largest = max(len(content) for content in job.expected.values())
    for limit in (20, largest - 1):
        refusal = job.run(
            status=1, preexec_fn=lambda n=limit: resource.setrlimit(resource.RLIMIT_FSIZE, (n, n))
        )
        assert str(job.folder) in refusal.stderr and not job.out.exists()
    job.finish_and_check()


def test_two_writers(job):
    writers = [job.start(), job.start()]
    notes = [writer.communicate()[1] for writer in writers]
    for writer, text in zip(writers, notes, strict=True):
        assert writer.returncode == 0 or (writer.returncode == 1 and "another process is writing" in text), (
            text
        )
    job.check()
