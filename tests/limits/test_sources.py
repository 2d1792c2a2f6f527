"""The limits on what `ingest` reads."""

import gzip
import struct
import tarfile
import zipfile
import zlib

import pytest
from archives import encode, pack, photo, write_tree
from capped import cap, refusal, sparse
from ingesting import ingest, jpeg, jpegs
from PIL import Image

pytestmark = pytest.mark.unsanitized  # the sanitizer reserves more memory than any cap


def refused(source, *options, **arguments):
    return refusal("ingest", source, "-o", source.with_name("set"), "--size", 16, *options, **arguments)


def claim(kind, side):
    """A small file whose header claims side x side pixels."""
    data = bytearray(encode(photo(0), kind))
    if kind == "JPEG":
        struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, side, side)
    else:
        struct.pack_into(">II", data, 16, side, side)
        struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    return bytes(data)


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_pixels(tmp_path, kind):
    source = write_tree(tmp_path / "source", {"a/1.jpg": claim(kind, 15000)})
    assert "15000 x 15000 pixels is past the limit of 200 megapixels" in refused(source)


def test_side(tmp_path):
    source = write_tree(tmp_path / "source", {"a/1.png": encode(Image.new("1", (65536, 1)), "PNG")})
    assert "65535 a side" in refused(source)


def test_scans(tmp_path):
    data = encode(photo(0), progressive=True)
    start = data.index(b"\xff\xda")
    scan = data[start : data.index(b"\xff\xc4", start)]
    source = write_tree(tmp_path / "source", {"a/1.jpg": data[:start] + scan * 600 + data[start:]})
    assert "limit of 500 scans" in refused(source)


def test_file_size(tmp_path):
    source = write_tree(tmp_path / "source", jpegs("a/1.jpg"))
    archive = pack(source, tmp_path / "a.zip")
    sparse(source / "a/1.jpg", 300 << 20, jpeg(0))
    assert "limit of 256 MiB" in refused(source)

    data = bytearray(archive.read_bytes())
    for at in (22, data.rindex(b"PK\x01\x02") + 24):
        struct.pack_into("<I", data, at, 3 << 30)
    archive.write_bytes(data)
    assert "limit of 256 MiB" in refused(archive)


@pytest.mark.parametrize("size", [200 << 20, 300 << 20])
def test_index_size(tmp_path, size):
    source = write_tree(tmp_path / "source", jpegs("images/1.jpg"))
    sparse(source / "labels.csv", size, b"path,label\n1.jpg,cat\n")
    assert "labels.csv: past the limit of 128 MiB" in refused(source)


def test_path_length(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as packed:
        packed.writestr("a/1.jpg", jpeg(0))
        packed.writestr("a/" + "x" * 5000 + ".jpg", jpeg(0))
    assert "limit of 1024 bytes" in refused(tmp_path / "a.zip", status=0)


def empty_zip(path, count, name):
    """A zip64 of `count` empty files. zipfile would take a minute over millions."""
    names = [name(i).encode() for i in range(count)]
    length = len(names[0])
    local = struct.pack("<4s5H3I2H", b"PK\3\4", 20, 0, 0, 0, 33, 0, 0, 0, length, 0)
    central = struct.pack("<4s6H3I5HI", b"PK\1\2", 20, 20, 0, 0, 0, 33, 0, 0, 0, length, 0, 0, 0, 0, 0)
    step = len(local) + length
    directory = b"".join(central + (i * step).to_bytes(4, "little") + n for i, n in enumerate(names))
    start, size = count * step, len(directory)
    end = struct.pack("<4sQ2H2I4Q", b"PK\6\6", 44, 45, 45, 0, 0, count, count, size, start)
    end += struct.pack("<4sIQI", b"PK\6\7", 0, start + size, 1)
    end += struct.pack("<4s4H2IH", b"PK\5\6", 0, 0, 0xFFFF, 0xFFFF, size, start, 2) + b"hi"
    path.write_bytes(local + local.join(names) + directory + end)
    return path


def test_files_in_a_zip(tmp_path):
    archive = empty_zip(tmp_path / "a.zip", 2_000_001, "a/{:07}.jpg".format)
    assert "limit of 2000000 files" in refused(archive, megabytes=50)
    archive.unlink()


def test_files_in_a_tar(tmp_path):
    """A tar states no count, so the listing has to get there."""
    member = gzip.compress(tarfile.TarInfo("a/1.jpg").tobuf() * 100_000)
    (tmp_path / "a.tgz").write_bytes(member * 21 + b"never reached")
    assert "limit of 2000000 files" in refused(tmp_path / "a.tgz", megabytes=300, seconds=10)


def test_classes(tmp_path):
    assert "limit of 100000 classes" in refused(empty_zip(tmp_path / "a.zip", 100_001, "{:06}/1.jpg".format))


def test_shards(tmp_path):
    archive = empty_zip(tmp_path / "a.zip", 60_001, "a/{:06}.jpg".format)
    assert "limit of 60000 shards" in refused(archive, "--shard-rows", 1)


def test_options(tmp_path):
    for options in (
        ["--size", 5000],
        ["--size", 7],
        ["--part", "0/2"],
        ["--part", "3/2"],
        ["--part", "half"],
        ["--part", "1/100001"],
        ["--shard-rows", 65537],
        ["--threads", 1025],
    ):
        assert options[0] in refused(tmp_path, *options, status=2)


def test_a_48_megapixel_jpeg_fits_the_cap(tmp_path):
    source = write_tree(
        tmp_path / "source", {"a/1.jpg": encode(photo(0).convert("L").resize((8000, 6000), 0))}
    )
    assert len(ingest(source, tmp_path / "set", size=224, preexec_fn=cap()).samples) == 1
