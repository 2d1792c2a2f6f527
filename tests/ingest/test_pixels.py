"""The stored pixels and fields, against Pillow."""

import io
import shutil
import struct
from itertools import product

import numpy as np
import pytest
from archives import encode, photo, read_split
from ingesting import cub_files, ingest, ingest_files, jpeg, jpegs
from PIL import ExifTags, Image, ImageCms, ImageOps
from programs import call


def stored(scratch, files, *options, **arguments):
    """The rows of one class of files, by name."""
    made = ingest_files(
        scratch, {f"a/{name}": data for name, data in files.items()}, "--strict", *options, **arguments
    )
    rows = read_split(made.folder, "train")
    return {key[2:]: {name: rows[name][i] for name in rows} for i, key in enumerate(rows["keys"])}


def upright(data):
    """Pillow's reading: turned, in sRGB, and flattened on black."""
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    if image.mode.startswith("I"):
        image = Image.fromarray((np.array(image) >> 8).astype(np.uint8))
    if image.info.get("icc_profile") and image.mode in ("RGB", "CMYK"):
        profile = ImageCms.ImageCmsProfile(io.BytesIO(image.info["icc_profile"]))
        image = ImageCms.profileToProfile(image, profile, ImageCms.createProfile("sRGB"), outputMode="RGB")
    return Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA")).convert("RGB")


def distance(pixels, image, box=None):
    due = image.resize(pixels.shape[1::-1], Image.BICUBIC, box)
    return np.abs(pixels.astype(int) - np.array(due)).mean()


def exif(orientation=1, time=None):
    tags = Image.Exif()
    tags[ExifTags.Base.Orientation] = orientation
    if time:
        tags.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = time
    return tags


def test_every_format(tmp_path):
    image = photo(1, 37, 29)
    clear = image.convert("RGBA")
    clear.putalpha(photo(2, 37, 29).convert("L"))
    deep = Image.fromarray(np.array(image.convert("L")).astype(np.uint16) * 257)
    files = {f"{mode}.jpg": encode(image.convert(mode)) for mode in ("RGB", "L", "CMYK")}
    files |= {f"{mode}.png": encode(image.convert(mode), "PNG") for mode in ("RGB", "L", "P", "1")}
    files |= {f"{mode}.bmp": encode(image.convert(mode), "BMP") for mode in ("RGB", "L", "P", "1")}
    files |= {f"{kind}.jpg": encode(image, kind) for kind in ("GIF", "TIFF", "WEBP", "PPM")}
    files |= {f"clear.{kind}": encode(clear, kind) for kind in ("PNG", "TIFF", "WEBP")}
    files["clear-grey.png"] = encode(clear.convert("LA"), "PNG")
    files["progressive.jpg"] = encode(image, progressive=True)
    files["deep.png"] = encode(deep, "PNG")
    files["moving.gif"] = encode(image, "GIF", save_all=True, append_images=[photo(3, 37, 29)])
    for name, row in stored(tmp_path, files, size=32).items():
        assert distance(row["images"], upright(files[name])) < (3 if name[0] == "1" else 1), name


@pytest.mark.parametrize("name", ["a.heic", "a.avif"])
def test_heif(tmp_path, name):
    if not shutil.which("vips"):
        pytest.skip("vips, which writes the file, is not on PATH")
    photo(1, 96, 64).save(tmp_path / "a.png", exif=exif(6))
    call("vips", "copy", tmp_path / "a.png", f"{tmp_path / name}[Q=95,effort=0]")
    row = stored(tmp_path, {name: (tmp_path / name).read_bytes()})[name]
    assert distance(row["images"], upright((tmp_path / "a.png").read_bytes())) < 3


@pytest.mark.parametrize("fit", ["stretch", "crop", "pad"])
def test_fits(tmp_path, fit):
    random = np.random.default_rng(0)
    sizes = [(1, 1), (1, 90), (24, 24), *random.integers(4, 90, (12, 2)).tolist()]
    files = {f"{w}x{h}.png": encode(photo(w, w, h), "PNG") for w, h in sizes}
    for name, row in stored(tmp_path, files, "--fit", fit, size=24).items():
        image, pixels = upright(files[name]), row["images"].copy()
        (w, h), side = image.size, min(image.size)
        x, y, across, down = ((w - side) // 2, (h - side) // 2, side, side) if fit == "crop" else (0, 0, w, h)
        assert row["source_size"].tolist() == [w, h] and row["rect"].tolist() == [x, y, across, down]
        width, height = (max(int(24 * n / max(w, h) + 0.5), 1) for n in (w, h)) if fit == "pad" else (24, 24)
        shown = pixels[(24 - height) // 2 :, (24 - width) // 2 :][:height, :width]
        assert distance(shown, image, (x, y, x + across, y + down)) < 0.5, name
        shown[:] = 0
        assert not pixels.any()
        whole = max(w, h) <= 24 and (fit == "stretch" or w == h)
        assert row["sources"] == (b"" if whole else files[name])


def test_a_photo_of_the_stored_size_keeps_its_pixels(tmp_path):
    files = {"1.jpg": jpeg(1, 16, 16), "2.jpg": jpeg(2, 16, 16)}
    files["1.png"] = encode(upright(files["1.jpg"]), "PNG")
    rows = stored(tmp_path, files)
    assert np.array_equal(rows["1.jpg"]["images"], upright(files["1.jpg"]))
    assert rows["1.jpg"]["group"] == rows["1.png"]["group"] != rows["2.jpg"]["group"]
    assert rows["1.jpg"]["file_hash"] != rows["1.png"]["file_hash"]


def test_jpegs_decode_exactly_as_in_libjpeg(tmp_path):
    """Noise at quality 100 has the longest codes and values, and a smooth photo the longest runs of zeros."""
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 2, (43, 43, 3), np.uint8) * 255)
    forms = product(
        [noise, noise.convert("L"), photo(0, 43, 43)], [5, 75, 100], [0, 1, 2], [False, True], [0, 1, 5]
    )
    files = {
        f"{i}.jpg": encode(
            image, quality=quality, subsampling=sampling, optimize=fitted, restart_marker_blocks=gap
        )
        for i, (image, quality, sampling, fitted, gap) in enumerate(forms)
    }
    assert b"\xff\xd7" in files["1.jpg"]
    files["padded.jpg"] = files["1.jpg"].replace(b"\xff\xd3", b"\xff\xff\xd3")  # left to libjpeg halfway
    for name, row in stored(tmp_path, files, size=43).items():
        assert np.array_equal(row["images"], upright(files[name])), name


def test_large_photos_are_reduced_as_they_are_read(tmp_path):
    image = photo(4, 1001, 803)
    files = {"a.jpg": encode(image, exif=exif(6)), "a.png": encode(image, "PNG", compress_level=0)}
    for name, row in stored(tmp_path, files, size=32).items():
        assert distance(row["images"], upright(files[name])) < 3, name


def test_hidden_pixels_never_show(tmp_path):
    pixels = np.zeros((200, 200, 4), np.uint8)
    pixels[..., 0] = 255
    pixels[::2, ::3] = (0, 200, 0, 255)
    row = stored(tmp_path, {"a.png": encode(Image.fromarray(pixels), "PNG")})["a.png"]
    assert not row["images"][..., 0].any() and row["images"][..., 1].all()


def test_an_embedded_profile_is_applied(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    image = photo(5, 16, 16)
    profiles = {"srgb": srgb, "swapped": swapped, "broken": b"nonsense"}
    files = {
        f"{name}.{kind}": encode(image, kind, icc_profile=profile)
        for name, profile in profiles.items()
        for kind in ("JPEG", "TIFF", "PNG")
    }
    for name, row in stored(tmp_path, files).items():
        plain = np.array(Image.open(io.BytesIO(files[name])))
        due = plain[..., ::-1] if "swapped" in name else plain
        assert np.abs(row["images"].astype(int) - due).max() <= ("swapped" in name), name


def test_a_wide_gamut_agrees_with_little_cms(tmp_path):
    """sRGB's curves with Display P3's primaries, as phones write them."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    primaries = {
        b"rXYZ": (0.515, 0.241, -0.001),
        b"gXYZ": (0.292, 0.692, 0.042),
        b"bXYZ": (0.157, 0.067, 0.784),
    }
    for tag, values in primaries.items():
        (at,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, at + 8, *(round(value * 65536) for value in values))
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    data = encode(Image.fromarray(noise), "PNG", icc_profile=bytes(profile))
    pixels = stored(tmp_path, {"a.png": data}, size=64)["a.png"]["images"].astype(int)
    assert np.abs(pixels - np.array(upright(data))).max() <= 2 and np.abs(pixels - noise).mean() > 5


def test_orientation_turns_pixels_and_boxes(tmp_path):
    pixels = np.zeros((32, 48, 3), np.uint8)
    pixels[8:16, 8:32] = 255
    images = {n + 1: (1, 1, encode(Image.fromarray(pixels), exif=exif(n), quality=100)) for n in range(10)}
    files = cub_files(images, dict.fromkeys(images, (8, 8, 24, 8)))
    rows = read_split(ingest_files(tmp_path, files).folder, "train")
    for i, key in enumerate(rows["keys"]):
        image, turn = upright(files[key]), int(key.split("_")[-1][:-4]) - 1
        left, top, right, bottom = image.point(lambda level: level > 128).getbbox()
        assert rows["orientation"][i] == (turn if 1 <= turn <= 8 else 1)
        assert rows["source_size"][i].tolist() == list(image.size)
        assert rows["box"][i].tolist() == [left, top, right - left, bottom - top]
        assert distance(rows["images"][i], image) < 1
    cropped = read_split(ingest_files(tmp_path, files, "--crop-box").folder, "train")
    assert np.array_equal(cropped["rect"], rows["box"]) and cropped["images"][:, 2:-2, 2:-2].min() > 240


def test_orientation_and_time_in_any_format(tmp_path):
    tags = exif(6, "2021:03:04 05:06:07")
    files = {f"a.{kind}": encode(photo(6), kind, exif=tags) for kind in ("JPEG", "PNG", "WEBP")}
    files["never.jpg"] = encode(photo(6), exif=exif(6, "0000:00:00 00:00:00"))
    for name, row in stored(tmp_path, files).items():
        assert row["captured"] == (0 if name == "never.jpg" else 1614834367), name
        assert distance(row["images"], upright(files[name])) < 1, name


def test_crop_box_needs_boxes(tmp_path):
    assert "has no boxes" in ingest_files(tmp_path, jpegs("a/1.jpg"), "--crop-box", status=1).stderr


def test_jpeg_storage(tmp_path):
    files = {"as-is.jpg": jpeg(1, 64, 64), "larger.jpg": jpeg(2, 100, 80)}
    raw, compact = stored(tmp_path, files, size=64), stored(tmp_path, files, "--store", "jpeg", size=64)
    assert np.array_equal(raw["as-is.jpg"]["images"], compact["as-is.jpg"]["images"])
    assert 0 < distance(compact["larger.jpg"]["images"], Image.fromarray(raw["larger.jpg"]["images"])) < 2
    assert all(raw[name]["hash"] == compact[name]["hash"] for name in files)


def bad_files():
    whole = {
        kind: encode(photo(7, 96, 96), kind) for kind in ("JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF", "PPM")
    }
    whole["progressive.jpg"] = encode(photo(7, 96, 96), progressive=True)
    files = {f"a/cut.{kind}": data[: len(data) * 3 // 4] for kind, data in whole.items()}
    files["a/header.png"] = whole["PNG"][:20]
    files["a/scans.jpg"] = whole["progressive.jpg"].rpartition(b"\xff\xda")[0]
    return files | {"a/empty.jpg": b"", "a/page.jpg": b"<html>404</html>"}


def test_bad_files_are_rejected_and_shorten_only_their_shard(tmp_path):
    bad, good = bad_files(), dict.fromkeys((f"a/{i}.jpg" for i in range(12 * 19)), jpeg(0))
    good["a/0.jpg"] = jpeg(0).replace(b"\xff\xda", b"stray\xff\xda")
    good["a/1.jpg"] = jpeg(0)[:-2]
    made = ingest_files(tmp_path, bad | good)
    assert made.listed("rejected").keys() == bad.keys() and made.samples.keys() == good.keys()
    assert "12 rejected" in made.stdout
    assert len(set(read_split(made.folder, "train")["hash"])) == 1

    assert (
        "--strict allows none"
        in ingest(tmp_path / "source", tmp_path / "strict", "--strict", status=1).stderr
    )
    (tmp_path / "source/a/2.jpg").unlink()
    assert "12 of 239 images were rejected" in ingest(tmp_path / "source", tmp_path / "many", status=1).stderr
    assert not (tmp_path / "strict").exists() and not (tmp_path / "many").exists()
    assert "a/empty.jpg,the file is empty" in (tmp_path / "many.partial/rejected.csv").read_text()


def test_real_format_files(real_data, tmp_path):
    paths = [path for path in sorted(real_data.glob("formats/[edp]*/*.*")) if "LICENSE" not in path.name]
    files = {f"{path.parent.name}-{path.name}": path.read_bytes() for path in paths}
    rows = stored(tmp_path, files, size=32)
    assert len(rows) > 40
    files["pillow-hopper.avif"] = files["pillow-hopper.png"]  # this Pillow may not read AVIF
    for name in ("pngsuite-tbbn0g04.png", "pngsuite-tbwn0g16.png"):  # Pillow misses their transparent grey
        assert not rows.pop(name)["images"][0, 0].any()
    readable = [name for name in rows if not files[name].startswith(b"ftyp", 4)]
    far = {name: round(distance(rows[name]["images"], upright(files[name])), 1) for name in readable}
    assert {name: level for name, level in far.items() if level > 3} == {}
