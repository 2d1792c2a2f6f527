"""The limits on sets, tables, weights, recipes and manifests."""

import json
import shutil
import struct

import pytest
from archives import describe, make_set
from capped import refusal, sparse

pytestmark = pytest.mark.unsanitized  # the sanitizer reserves more memory than any cap


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return make_set(tmp_path_factory.mktemp("limits") / "set")


def shards_of(about, count, rows):
    size = rows * 3 * about["size"] ** 2
    entry = about["splits"]["train"]["shards"][0] | {"count": rows, "data_bytes": size, "bytes": size + 9000}
    del entry["sources"]
    entries = [entry | {"number": i, "file": f"train-{i:05}.h5"} for i in range(count)]
    return {"splits": {"train": {"count": count * rows, "shards": entries}}}


DESCRIPTIONS = {
    "at most 100000 names": lambda _: {"classes": [str(i) for i in range(100_001)]},
    "limit of 20000000 rows": lambda about: shards_of(about, 306, 65536),
    "no usable number and count": lambda about: shards_of(about, 1, 65537),
    "'size' has a value": lambda _: {"size": 4097},
    "'part' has a value": lambda _: {"part": {"index": 1, "count": 100_001}},
}


@pytest.mark.parametrize("cause", DESCRIPTIONS)
def test_what_set_json_claims(data, tmp_path, cause):
    about = describe(data)
    (tmp_path / "set.json").write_text(json.dumps(about | DESCRIPTIONS[cause](about)))
    assert cause in refusal("shards", "info", tmp_path)


def test_classes_of_joined_sets(data, tmp_path):
    full = shutil.copytree(data, tmp_path / "full")
    (full / "set.json").write_text(json.dumps(describe(data) | {"classes": list(map(str, range(100_000)))}))
    assert "limit is 100000" in refusal("shards", "merge", full, data, "-o", tmp_path / "out")
    photos = data.with_name("set-photos")
    assert "limit of 100000 classes" in refusal("ingest", photos, "--onto", full, "-o", tmp_path / "out")


# A file's name: its limit in MiB, and a command that reads it.
SIZES = {
    "set.json": (64, "shards info ."),
    "keys.txt": (256, "shards select SET -o out --keys keys.txt"),
    "leaks.csv": (256, "shards split SET -o out --audit ."),
    "run.json": (256, "eval . SET -o out"),
    "recipe.yaml": (1, "train SET -o out --recipe recipe.yaml"),
    "manifest.yaml": (1, "run manifest.yaml"),
}


def words_of(command, data):
    return [data if word == "SET" else word for word in command.split()]


@pytest.mark.parametrize("name", SIZES)
def test_file_sizes(data, tmp_path, name):
    limit, command = SIZES[name]
    sparse(tmp_path / name, (limit << 20) + 1)
    message = refusal(*words_of(command, data), cwd=tmp_path, megabytes=100)
    assert name in message and f"larger than {limit}.0" in message


def test_the_header_of_weights(data, tmp_path):
    weights = sparse(tmp_path / "w.safetensors", 32 << 20, struct.pack("<Q", (16 << 20) + 1))
    message = refusal("train", data, "-o", tmp_path / "out", "--set", f"weights={weights}", "--device", "cpu")
    assert "w.safetensors is not a safetensors file" in message


def chain(count, last):
    return {f"{i}.yaml": f"extends: {i + 1}.yaml" for i in range(count)} | {f"{count}.yaml": last}


def variables(count, first, following):
    lines = [f"  v{i + 1}: {following.replace('@', f'v{i}')}\n" for i in range(count)]
    return f"variables:\n  v0: {first}\n" + "".join(lines)


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(25))
YAML = {"32 levels": "[" * 1_000_000, "100000 values": "[" + "a," * 100_001 + "]", "of an alias": ALIASES}
AXES = ", ".join(f"v{i}" for i in range(17))
MANIFESTS = YAML | {
    "at most 16 variables": variables(16, "[a]", "[a]") + f"stages: {{s: {{matrix: [{AXES}], run: echo}}}}",
    "100000 jobs": "variables: {a: {count: 999}, b: $a}\nstages: {s: {matrix: [a, b], run: x}}",
    "to 100000": "variables: {a: {count: 100001}}\nstages: {s: echo $a}",
    "expands to more than": variables(60, "xx", "$@-$@") + "stages: {s: echo $v60}",
    "200": variables(300, "x", "$@") + "stages: {s: echo $v300}",
    "8": chain(9, "stages: {s: echo}"),
}
RECIPES = YAML | {
    "from 1 to 8 stages": "stages: [" + "{epochs: 1}," * 9 + "]",
    "at most 256 regimes": "regimes: {" + "".join(f"r{i}: {{}}," for i in range(257)) + "}",
    "64": "regimes: {" + "r" * 64 + ": {}}",
    "at most 4 items": "head: [1, 2, 3, 4, 5]",
    "16384": "head: [16385]",
    "65536": "batch: 65537",
    "1024": "micro_batch: 1025",
    "100000": "stages: [{epochs: 100001}]",
    "under 4096 bytes": "weights: " + "w" * 4096,
    "8": chain(8, "batch: 8"),
}


def write_files(folder, files):
    for name, text in (files if isinstance(files, dict) else {"0.yaml": files}).items():
        (folder / name).write_text(text)


@pytest.mark.parametrize("cause", MANIFESTS)
def test_manifests(tmp_path, cause):
    write_files(tmp_path, MANIFESTS[cause])
    assert cause in refusal("run", "0.yaml", cwd=tmp_path, megabytes=400).split(": ", 2)[2]


@pytest.mark.parametrize("cause", RECIPES)
def test_recipes(data, tmp_path, cause):
    write_files(tmp_path, RECIPES[cause])
    assert cause in refusal("train", data, "-o", "out", "--recipe", "0.yaml", cwd=tmp_path).split(": ", 2)[2]


@pytest.mark.parametrize(
    ("command", "status", "cause"),
    [
        ("train SET --fold 1/1001", 2, "2 to 1000"),
        ("mask SET --resolution 2592", 2, "2560"),
        ("mask SET --model quick --resolution 910", 2, "896"),
        ("augment SET --regime classic --epochs 2000000", 2, "--epochs"),
        ("shards export SET --tar-samples 1000001", 2, "--tar-samples"),
        ("synth --classes 100001", 2, "--classes"),
        ("synth --size 2049", 2, "--size"),
        ("synth --classes 100000 --train 21", 2, "limit of 2000000"),
    ],
)
def test_options(data, tmp_path, command, status, cause):
    assert cause in refusal(*words_of(command, data), "-o", "out.zip", cwd=tmp_path, status=status)


def test_a_photo_given_to_cutout(tmp_path):
    big = sparse(tmp_path / "big.jpg", (256 << 20) + 1)
    message = refusal(
        "cutout", big, "-o", tmp_path / "out", "--model", "quick", "--resolution", 56, megabytes=400
    )
    assert "larger than 256.0" in message
