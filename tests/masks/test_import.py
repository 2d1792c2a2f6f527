"""avocet mask --from."""

import numpy as np
import pytest
from archives import describe, encode, make_set, pack, read_split, write_tree
from PIL import Image
from programs import avocet

KEYS = [f"{split}/class{label}/000.jpg" for split in ("train", "test") for label in (0, 1)]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("import") / "set"
    return make_set(folder, 20, ["--fit", "crop"], (60, 40), classes=2, counts={"train": 1, "test": 1})


def band(key, size=(60, 40)):
    """A white band whose width tells the photos apart."""
    pixels = np.zeros((40, 60), np.uint8)
    pixels[:, : 18 + 8 * KEYS.index(key)] = 255
    return Image.fromarray(pixels).resize(size, Image.NEAREST)


def as_alpha(image):
    return Image.merge("LA", [Image.new("L", image.size, 255), image])


def masks(folder, name=lambda key: key[:-3] + "png", draw=band, keys=KEYS):
    return write_tree(folder, {name(key): encode(draw(key), "PNG") for key in keys})


FORMS = {
    "folder": masks,
    "archive": lambda folder: pack(masks(folder), folder.with_suffix(".tgz"), "segmentations"),
    "capitals": lambda folder: masks(folder, name=lambda key: key[:-3].upper() + "PNG"),
    "two extensions": lambda folder: masks(folder, name=lambda key: key + ".png"),
    "suffix": lambda folder: masks(folder, name=lambda key: key[:-4] + "_mask.png"),
    "alpha": lambda folder: masks(folder, draw=lambda key: as_alpha(band(key))),
    "ones": lambda folder: masks(folder, draw=lambda key: band(key).point(lambda level: level // 255)),
    "one bit": lambda folder: masks(folder, draw=lambda key: band(key).convert("1")),
    "palette": lambda folder: masks(folder, draw=lambda key: band(key).convert("RGB").quantize(2)),
    "16 bits": lambda folder: masks(folder, draw=lambda key: Image.fromarray(np.uint16(band(key)) * 257)),
    "larger": lambda folder: masks(folder, draw=lambda key: band(key, (180, 120))),
    "square": lambda folder: masks(folder, draw=lambda key: band(key, (120, 120))),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_photo_gets_its_own_mask(source, tmp_path, form):
    avocet("mask", source, "-o", tmp_path / "out", "--from", FORMS[form](tmp_path / "masks"))
    assert describe(tmp_path / "out")["masker"]["name"] == "imported"
    for split in ("train", "test"):
        rows = read_split(tmp_path / "out", split)
        for key, found in zip(rows["keys"], rows["masks"], strict=True):
            expected = np.array(band(key).resize((20, 20), box=(10, 0, 50, 40)), float)
            assert np.abs(found - expected).mean() < 1


FAULTS = {
    # The training photo of the same class and name must not lend its mask.
    "1 of 4 photos, first test/class1/000.jpg": lambda folder: masks(folder, keys=KEYS[:3]),
    "could be the mask": lambda folder: masks(folder / "a").parent if masks(folder / "b") else None,
    "is 40 x 60": lambda folder: masks(folder, draw=lambda key: band(key, (40, 60))),
    "is 20 x 20": lambda folder: masks(folder, draw=lambda key: band(key, (20, 20))),
    "4 are empty": lambda folder: masks(folder, draw=lambda key: Image.new("L", (60, 40))),
    "test/class0/000.png": lambda folder: write_tree(masks(folder), {"test/class0/000.png": "not an image"}),
}


@pytest.mark.parametrize("said", FAULTS)
def test_a_doubtful_mask_is_an_error(source, tmp_path, said):
    folder = FAULTS[said](tmp_path / "masks")
    assert said in avocet("mask", source, "-o", tmp_path / "out", "--from", folder, status=1).stderr
    assert not (tmp_path / "out").exists()


def test_the_photos_are_not_their_own_masks(source, tmp_path):
    photos = source.with_name("set-photos")
    assert (
        "the photo itself"
        in avocet("mask", source, "-o", tmp_path / "out", "--from", photos, status=1).stderr
    )
