"""avocet cutout, with a seeded toy BiRefNet."""

import json
import os

import numpy as np
import pytest
from archives import encode, folder_bytes, photo, write_tree
from PIL import Image, ImageOps
from programs import avocet
from scipy.ndimage import uniform_filter


def cutout(toy, *words, status=0):
    model = ["--model", toy[1], "--resolution", 32, "--device", "cpu", "--precision", "f32"]
    return avocet("cutout", *words, *model, "--json", status=status)


def counts(done):
    return [json.loads(done.stdout)[name] for name in ("written", "skipped", "failed")]


def blur_fusion(pixels, alpha):
    """The colour clean-up of BiRefNet's own code, averaging only over pixels inside the image."""

    def blur(values, width):
        size = (width, width, 1)
        return uniform_filter(values, size, mode="constant") / uniform_filter(
            np.ones_like(alpha), size, mode="constant"
        )

    subject = background = pixels
    for width in (90, 6):
        subject = blur(subject * alpha, width) / (blur(alpha, width) + 1e-5)
        background = blur(background * (1 - alpha), width) / (1 - blur(alpha, width) + 1e-5)
        subject = np.clip(subject + alpha * (pixels - alpha * subject - (1 - alpha) * background), 0, 255)
    return subject


def test_the_three_forms_of_a_turned_photo(toy, official_mask, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    source = write_tree(tmp_path, {"a.jpg": encode(photo(0, 300, 270), exif=exif)}) / "a.jpg"
    upright = ImageOps.exif_transpose(Image.open(source))
    for name, options in {"rgba": [], "mask": ["--mask-only"], "flat": ["--background", "#10C0ff"]}.items():
        cutout(toy, source, "-o", tmp_path / name, *options)
    rgba, mask, flat = (
        np.array(Image.open(tmp_path / name / "a.png"), float) for name in ("rgba", "mask", "flat")
    )

    assert rgba.shape == (300, 270, 4) and (rgba[..., 3] == mask).all()
    assert np.abs(mask - np.array(official_mask(upright, 32))).mean() < 2
    alpha, pixels = mask[..., None] / 255, np.array(upright, float)
    assert np.abs(rgba[..., :3] - blur_fusion(pixels, alpha))[mask > 0].max() < 1
    assert np.abs(rgba[..., :3] - pixels)[mask > 0].max() > 10
    assert not rgba[mask == 0].any()
    assert np.abs(flat - (rgba[..., :3] * alpha + (1 - alpha) * [16, 192, 255])).max() < 1


def test_the_tree_is_mirrored_and_finished_files_are_skipped(toy, tmp_path):
    clear = photo(4).convert("RGBA")
    clear.paste((0, 0, 0, 0), (0, 0, 24, 40))
    files = {"a.jpg": encode(photo(1)), "x/b.JPG": encode(photo(2)), "x/b.gif": encode(photo(3), "GIF")}
    photos = write_tree(
        tmp_path / "photos", files | {"x/y/c.png": encode(clear, "PNG"), "notes.txt": "no photo"}
    )
    out = photos / "cut"
    assert counts(cutout(toy, photos, "-o", out)) == [4, 0, 0]
    before = folder_bytes(out)
    assert sorted(before) == ["a.png", "x/b.JPG.png", "x/b.gif.png", "x/y/c.png"]
    assert not np.array(Image.open(out / "x/y/c.png"))[:, :24].any()

    (out / "x/y/c.png").unlink()
    os.utime(out / "x/b.JPG.png", (1, 1))
    other = write_tree(tmp_path / "other", {"a.jpg": encode(photo(5))})
    os.utime(other / "a.jpg", (1, 1))  # another photo of that name, older than the cut-out
    assert counts(cutout(toy, other, "-o", out)) == [1, 0, 0]
    assert counts(cutout(toy, photos, "-o", out)) == [2, 2, 0]
    assert "other options" in cutout(toy, photos, "-o", out, "--mask-only", status=1).stderr
    assert folder_bytes(out) == before


def test_an_unreadable_photo_does_not_stop_the_rest(toy, tmp_path):
    photos = write_tree(
        tmp_path / "photos", {"cut.jpg": encode(photo(0))[:700], "good.jpg": encode(photo(1))}
    )
    done = cutout(toy, photos, "-o", tmp_path / "out", status=1)
    assert "cut.jpg" in done.stderr and counts(done) == [1, 0, 1]
    assert list(folder_bytes(tmp_path / "out")) == ["good.png"]


def test_nothing_of_the_users_is_overwritten(toy, tmp_path):
    one, other = (
        write_tree(tmp_path / name, {"a.png": encode(photo(0), "PNG")}) for name in ("one", "other")
    )
    before = folder_bytes(tmp_path)
    assert "the photos themselves" in cutout(toy, one, "-o", one, status=1).stderr
    assert "did not write" in cutout(toy, one, "-o", other, status=1).stderr
    assert "both become" in cutout(toy, one, other, "-o", tmp_path / "out", status=1).stderr
    assert folder_bytes(tmp_path) == before


@pytest.mark.parametrize(
    ("colour", "expected"),
    [
        pytest.param("White", "#ffffff", marks=pytest.mark.unsanitized),
        pytest.param("0a8", "#00aa88", marks=pytest.mark.unsanitized),
        ("1, 2,255", "#0102ff"),
        ("1,2,256", None),
        ("#12345", None),
    ],
)
def test_colours(toy, tmp_path, colour, expected):
    photos = write_tree(tmp_path / "photos", {"clear.png": encode(Image.new("RGBA", (8, 8)), "PNG")})
    done = cutout(toy, photos, "-o", tmp_path / "out", "--background", colour, status=0 if expected else 2)
    if expected:
        assert Image.open(tmp_path / "out/clear.png").tobytes() == bytes.fromhex(expected[1:]) * 64
    else:
        assert "not a colour" in done.stderr
