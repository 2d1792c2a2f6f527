"""shards audit."""

import csv
import io
import json
import random
import zipfile

import pytest
from archives import folder_bytes, read_split
from PIL import Image, ImageEnhance, ImageOps
from programs import avocet
from toolbox import rows, set_of, shards, table


def audit(data, out, *options):
    shards("audit", data, "-o", out, *options)
    return {(leak["held_out"], leak["train"]) for leak in table(out / "leaks.csv")}


def recrop(image, seed):
    """Keeps 55 to 95% of each side. Turns, mirrors and brightens it by chance, and resizes it."""
    dice = random.Random(seed)
    share = dice.uniform(0.55, 0.95)
    width, height = image.width * share, image.height * share * dice.uniform(0.9, 1.05)
    x, y = dice.uniform(0, image.width - width), dice.uniform(0, image.height - height)
    turned = image.convert("RGB").rotate(dice.choice([0, 0, dice.uniform(-6, 6)]), Image.BICUBIC)
    crop = ImageOps.scale(turned.crop((x, y, x + width, y + height)), dice.uniform(0.7, 1.3))
    return ImageEnhance.Brightness(dice.choice([crop, ImageOps.mirror(crop)])).enhance(
        dice.uniform(0.8, 1.15)
    )


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    path = tmp_path_factory.mktemp("scenes") / "scenes.zip"
    avocet("synth", "-o", path, "--classes", 1, "--train", 12, "--valid", 0, "--test", 0, "--size", 160)
    with zipfile.ZipFile(path) as archive:
        return [
            Image.open(io.BytesIO(archive.read(name))) for name in archive.namelist() if name.endswith(".jpg")
        ]


def test_onto_sends_each_kind_of_repeat_to_its_twin(scenes, tmp_path):
    old = {
        f"{split}/a/{i}.jpg": scenes[i] for i, split in enumerate(["train"] * 2 + ["valid"] + ["test"] * 3)
    }
    base = set_of(tmp_path / "old", old, size=128)
    new = {
        "test/a/crop.jpg": (recrop(scenes[1], 1), "train/a/1.jpg"),
        "train/a/mirror.jpg": (ImageOps.mirror(scenes[2]), "valid/a/2.jpg"),
        "train/a/smaller.webp": (scenes[3].resize((120, 120)), "test/a/3.jpg"),
        "train/b/relabelled.jpg": (recrop(scenes[4], 4), "test/a/4.jpg"),
        "train/a/own.jpg": (scenes[9], "train/a/own.jpg"),
        "test/a/own.jpg": (scenes[10], "test/a/own.jpg"),
    }
    pictures = {key: picture for key, (picture, _) in new.items()}
    grown = set_of(tmp_path / "new", pictures, "--onto", base, size=128)
    places = {}
    for split in ("train", "valid", "test"):
        arrays = read_split(grown, split)
        places |= {key: (split, group) for key, group in zip(arrays["keys"], arrays["group"], strict=True)}
    assert all(places[key] == places[twin] for key, (_, twin) in new.items())
    assert all(places[key][0] == key.split("/")[0] for key in [*old, "train/a/own.jpg", "test/a/own.jpg"])
    assert len(set(places.values())) == len(old) + 2
    assert audit(grown, tmp_path / "audit") == set()
    assert all(
        float(pair["score"]) < 1
        for pair in table(tmp_path / "audit" / "duplicates.csv")
        if "crop" in pair["key"]
    )


@pytest.mark.parametrize("options", [(), ("--fit", "pad", "--store", "jpeg")])
def test_each_kind_of_repeat_is_found_and_nothing_else(scenes, tmp_path, options):
    flat = Image.new("RGB", (90, 60), "grey")
    pictures = {f"train/a/{i}.jpg": scenes[i] for i in range(8)} | {
        "train/a/flat.png": flat,
        "train/a/again.jpg": recrop(scenes[3], 3),
        "train/<b>/mislabelled.jpg": recrop(scenes[4], 4),
        "valid/a/mirror.jpg": ImageOps.mirror(scenes[0]),
        "valid/a/own.jpg": scenes[9],
        "test/a/crop.jpg": recrop(scenes[1], 1),
        "test/a/wide.jpg": scenes[2].crop((0, 30, 160, 130)),
        "test/a/flat.png": flat,
        "test/a/of-valid.jpg": recrop(scenes[9], 9),
        "test/a/own.jpg": scenes[10],
    }
    data, out = set_of(tmp_path, pictures, *options, size=128), tmp_path / "audit"
    leaks = {
        ("valid/a/mirror.jpg", "train/a/0.jpg"),
        ("test/a/crop.jpg", "train/a/1.jpg"),
        ("test/a/wide.jpg", "train/a/2.jpg"),
        ("test/a/flat.png", "train/a/flat.png"),
    }
    assert audit(data, out) == leaks
    duplicates = {
        (row["kind"], frozenset((row["key"], row["other"]))) for row in table(out / "duplicates.csv")
    }
    mislabelled = frozenset(("train/a/4.jpg", "train/<b>/mislabelled.jpg"))
    assert duplicates == {
        ("within_split", frozenset(("train/a/3.jpg", "train/a/again.jpg"))),
        ("within_split", mislabelled),
        ("two_labels", mislabelled),
        ("valid_and_test", frozenset(("valid/a/own.jpg", "test/a/of-valid.jpg"))),
    }
    groups = {}
    for row in table(out / "groups.csv"):
        groups.setdefault(row["group"], set()).add(row["key"])
    assert set(map(frozenset, groups.values())) == set(map(frozenset, leaks)) | {
        pair for _, pair in duplicates
    }
    page = (out / "index.html").read_text()
    assert "4 of 7" in page and page.count("<img") == 16 and "&lt;b&gt;" in page and "<b>" not in page

    audit(data, tmp_path / "alone", "--threads", 1)
    assert folder_bytes(tmp_path / "alone") == folder_bytes(out)


def test_bad_masks_and_class_counts_are_listed(masked, tmp_path):
    counts = json.loads(shards("audit", masked, "-o", tmp_path / "audit", "--json").stdout)
    empty, full = sorted(rows(masked))[:2]
    assert table(tmp_path / "audit" / "masks.csv") == [
        {"key": empty, "mask": "empty"},
        {"key": full, "mask": "full"},
    ]
    assert counts["masks"] == {"empty": 1, "full": 1}
    assert [(row["train"], row["test"]) for row in table(tmp_path / "audit" / "classes.csv")] == [
        ("4", "2")
    ] * 3


def test_an_audit_of_other_photos_under_the_same_keys_is_refused(tmp_path):
    one, other = (set_of(tmp_path / str(n), {f"a/{i}.png": 10 * n + i for i in range(3)}) for n in (1, 2))
    audit(one, tmp_path / "audit")
    shards("split", one, "-o", tmp_path / "out", "--audit", tmp_path / "audit")
    refusal = shards("split", other, "-o", tmp_path / "out", "--audit", tmp_path / "audit", status=1)
    assert "did not see the photo a/0.png" in refusal.stderr


@pytest.mark.unsanitized
def test_the_known_leaks_of_birds_525_are_found(real_data, tmp_path):
    avocet("ingest", real_data / "birds", "-o", tmp_path / "set")
    with open(real_data / "birds-leaks.tsv") as file:
        known = set(map(tuple, list(csv.reader(file, delimiter="\t"))[1:]))
    found = audit(tmp_path / "set", tmp_path / "audit")
    assert len(known & found) >= 16
    assert all(held_out.split("/")[1] == train.split("/")[1] for held_out, train in found)


@pytest.mark.unsanitized
def test_recrops_of_other_species_are_found_across_classes(real_data, tmp_path):
    folders = sorted((real_data / "CUB_200_2011" / "images").iterdir())
    photos = [Image.open(path) for folder in folders for path in sorted(folder.iterdir())[:8]]
    pictures = {f"train/a/{i}.jpg": image for i, image in enumerate(photos)}
    pictures |= {f"test/b/{i}.jpg": recrop(image, i) for i, image in enumerate(photos)}
    found = audit(set_of(tmp_path, pictures, size=224), tmp_path / "audit")
    planted = {(f"test/b/{i}.jpg", f"train/a/{i}.jpg") for i in range(len(photos))}
    assert len(found & planted) >= 0.9 * max(len(planted), len(found))


@pytest.mark.unsanitized
def test_a_stopped_audit_resumes_from_its_saved_features(scenes, tmp_path):
    """Features are saved 4,096 photos at a time. A damaged test shard stops the audit just after that."""
    pictures = {"train/a/0.jpg": scenes[0], "train/a/1.jpg": 1, "test/a/0.jpg": ImageOps.mirror(scenes[0])}
    (tmp_path / "photos/train/b").mkdir(parents=True)
    for i in range(4094):
        (tmp_path / f"photos/train/b/{i}.jpg").symlink_to("../a/1.jpg")
    data, out = set_of(tmp_path, pictures, "--store", "jpeg", size=64), tmp_path / "audit"
    shard = data / "test-00000.h5"
    shard.chmod(0o644)
    whole = shard.read_bytes()

    def stop():
        shard.write_bytes(whole[:4200] + bytes(50) + whole[4250:])
        shards("audit", data, "-o", out, status=1)
        shard.write_bytes(whole)
        return next(tmp_path.glob("audit.partial/features*"))

    stop()
    assert audit(data, out) == {("test/a/0.jpg", "train/a/0.jpg")} and not list(out.glob("features*"))
    saved = stop()
    saved.write_bytes(bytes(saved.stat().st_size))  # photos without features show that the file is used
    assert audit(data, out) == set()
