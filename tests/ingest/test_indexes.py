"""Classes and splits from CSV files and from CUB's index files."""

import numpy as np
import pytest
from archives import pack, read_split, write_tree
from ingesting import cub_files, ingest, ingest_files, jpeg, jpegs

FLAT = jpegs("train/1.jpg", "train/2.jpg", "test/1.jpg")
FLAT_SAMPLES = {
    "train/1.jpg": ("train", "cat"),
    "train/2.jpg": ("train", "dog"),
    "test/1.jpg": ("test", None),
}


@pytest.mark.parametrize(
    "index",
    [
        "path,label\ntrain/1.jpg,cat\ntrain/2.jpg,dog\ntest/1.jpg,\n",
        "id,breed\n1,cat\n2,dog\n",
        "id,breed\n1.0,cat\n2.0,dog\n",
        '\ufeffMy pets\r\n\r\nLabel;File Name\r\n cat ;.\\train\\1.JPG\r\n;\r\n"dog";"2.jpg"',
        "\tclass id\timage_path\tclass\n0\t7\t/pets/train/1.jpg\tcat\n1\t8\t../input/train/2.jpg\tdog\n",
    ],
)
def test_a_csv_beside_flat_folders(tmp_path, index):
    made_up = {"sample_submission.csv": "id,label\ntest/1.jpg,cat\n", "sizes.csv": "name,class\ncat,small\n"}
    made = ingest_files(tmp_path, FLAT | made_up | {"labels.csv": index}, "--strict")
    assert made.samples == FLAT_SAMPLES


def test_splits_from_a_column_or_from_file_names(tmp_path):
    files = jpegs(*(f"images/{i}.jpg" for i in range(4)))
    files["train.csv"] = "file,label,split\n0.jpg,40.0,Training\n1.jpg,7,test\n"
    files["val.csv"] = "file,label\n2.jpg,40\n"
    made = ingest_files(tmp_path, files)
    due = {"images/0.jpg": ("train", "40"), "images/2.jpg": ("valid", "40"), "images/1.jpg": ("test", "7")}
    assert made.samples == due
    assert "no CSV file lists" in made.listed("ignored")["images/3.jpg"]


def test_a_csv_outranks_folders_that_are_not_classes(tmp_path):
    labels = {"part1/a.jpg": "x", "part1/b.jpg": "y", "part2/c.jpg": "x", "part2/d.jpg": "y"}
    files = jpegs(*labels) | {"meta.csv": "image,label\n" + "".join(f"{k},{v}\n" for k, v in labels.items())}
    assert ingest_files(tmp_path, files).samples == {key: ("train", name) for key, name in labels.items()}
    assert ingest_files(tmp_path, files, "--layout", "folders").classes == ["part1", "part2"]


def test_labels_of_a_flat_test_folder_beside_class_folders(tmp_path):
    labels = {f"train/{name}/{i}.jpg": name for name in "ab" for i in range(10)} | {"test/1.jpg": "b"}
    files = jpegs(*labels) | {"meta.csv": "image,label\n" + "".join(f"{k},{v}\n" for k, v in labels.items())}
    assert ingest_files(tmp_path, files).samples["test/1.jpg"] == ("test", "b")


def test_other_headings_are_named_by_option(tmp_path):
    files = FLAT | {"train.csv": "shot,animal\n1.jpg,cat\n2.jpg,dog\n"}
    assert "--label-column" in ingest_files(tmp_path, files, status=1).stderr
    made = ingest_files(tmp_path, files, "--path-column", "shot", "--label-column", "animal")
    assert made.samples == FLAT_SAMPLES


def test_a_missing_training_photo_does_not_label_a_test_photo(tmp_path):
    files = jpegs(*(f"train/{i}.jpg" for i in range(40)), "test/40.jpg")
    files["train.csv"] = "id,label\n0,\n" + "".join(f"{i},cat\n" for i in range(1, 41))
    files |= jpegs("train/41.jpg")
    files["train.csv"] += "41,cat\n"
    made = ingest_files(tmp_path, files)
    assert made.samples["test/40.jpg"] == ("test", None)
    assert made.listed("rejected") == {
        "40": "line 42 of train.csv lists it, but there is no such image",
        "train/0.jpg": "its row has no label, which only test images may lack",
    }


@pytest.mark.parametrize(
    ("index", "cause"),
    [
        (
            "path,label\n1.jpg,cat\n1.jpg,dog\n",
            "line 2 of labels.csv and line 3 of labels.csv give train/1.jpg",
        ),
        ("path,label,split\n1.jpg,cat,holdout\n", "line 2 has the split 'holdout'"),
        ("path,label\n1.jpg,cat, tabby\n", "line 2 has more cells than the header"),
        ('path,label\n1.jpg,"cat\n2.jpg,dog\n', "line 2 opens a quote"),
        ("path,label\n1.jpg,m\xe9sange\n".encode("latin-1"), "line 2 is not UTF-8"),
        ("path,label\n1.jpg,cat\n".encode("utf-16"), "line 1 is not UTF-8"),
        ("path,label\n2,cat\n", "line 2 has '2', which fits several images"),
        ("path,label\nIMG_1,cat\n", "labels.csv names none of them: line 2 has 'IMG_1'"),
    ],
)
def test_a_doubtful_csv_is_an_error(tmp_path, index, cause):
    files = FLAT | jpegs("train/2.png") | {"labels.csv": index}
    assert cause in ingest_files(tmp_path, files, status=1).stderr


IMAGES = {3: (10, 1, jpeg(3)), 7: (2, 0, jpeg(7)), 8: (2, 1, jpeg(8))}
CUB = cub_files(IMAGES, boxes={3: (2, 3, 10, 12), 7: (20, 10, 36, 11), 8: (0, 0, 24, 20)})
CUB_SAMPLES = {
    "images/002.Bird_2/photo_8.jpg": ("train", "002.Bird_2"),
    "images/010.Bird_10/photo_3.jpg": ("train", "010.Bird_10"),
    "images/002.Bird_2/photo_7.jpg": ("test", "002.Bird_2"),
}


@pytest.mark.parametrize("last", [False, True])
def test_cub_goes_by_its_index_wherever_it_lies(tmp_path, last):
    tree = write_tree(tmp_path / "cub", CUB | jpegs("images/002.Bird_2/photo_7_rgb.jpg"))
    archive = pack(
        tree,
        tmp_path / "cub.tgz",
        "CUB",
        lambda paths: sorted(paths, key=lambda p: (p.suffix == ".txt") == last),
    )
    made = ingest(archive, tmp_path / "set", "--strict")
    assert list(made.samples.items()) == list(CUB_SAMPLES.items())
    assert "does not list" in made.listed("ignored")["images/002.Bird_2/photo_7_rgb.jpg"]
    assert read_split(made.folder, "test")["box"].tolist() == [[20, 10, 4, 10]]


def test_cub_index_files_as_a_spreadsheet_saves_them(tmp_path):
    def resave(text):
        return "\ufeffid;value\r\n" + text.replace(" ", ";").replace(".0", ",0").replace("\n", "\r\n\r\n")

    made = ingest_files(
        tmp_path, {name: resave(v) if name.endswith(".txt") else v for name, v in CUB.items()}
    )
    assert made.samples == CUB_SAMPLES
    assert read_split(made.folder, "train")["box"].tolist() == [[0, 0, 24, 20], [2, 3, 10, 12]]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("classes.txt", None, "classes.txt is not beside it"),
        (
            "classes.txt",
            "2 Two\n",
            "classes.txt has no line for id 10, which line 1 of image_class_labels.txt",
        ),
        ("train_test_split.txt", "3 1\n7 0\n8 2\n", "line 3 has '2'"),
        ("image_class_labels.txt", "3 10\n7 2\n8 2\n3 2\n", "lines 1 and 4 give id 3 different values"),
        ("bounding_boxes.txt", "3 1 2 3\n", "line 1 has '1 2 3', not a box"),
        ("images.txt", "3\n", "line 1 has '3' and no value"),
    ],
)
def test_a_broken_cub_index_is_an_error(tmp_path, name, text, cause):
    files = {key: value for key, value in (CUB | {name: text}).items() if value}
    assert cause in ingest_files(tmp_path, files, status=1).stderr


@pytest.mark.unsanitized
def test_real_cub(real_data, tmp_path):
    made = ingest(real_data / "CUB_200_2011", tmp_path / "set", "--strict", "--crop-box")
    assert "12 classes (cub layout), 360 train, 348 test" in made.stdout
    for split in ("train", "test"):
        rows = read_split(made.folder, split)
        assert np.array_equal(rows["rect"], rows["box"])
        assert (rows["box"][:, :2] + rows["box"][:, 2:] <= rows["source_size"]).all()


SORTED = {f"train/{name}/{i}.jpg": name for name in "ab" for i in range(15)}


def test_a_table_of_test_labels_leaves_the_training_folders_their_classes(tmp_path):
    files = jpegs(*SORTED, "test/1.jpg", "test/2.jpg") | {"test.csv": "file,label\n1.jpg,B\n2.jpg,NA\n"}
    due = {key: ("train", name) for key, name in SORTED.items()}
    made = ingest_files(tmp_path, files)
    assert made.samples == due | {"test/1.jpg": ("test", "b"), "test/2.jpg": ("test", None)}

    made = ingest_files(tmp_path, {"test.csv": "file,label\n1.jpg,7\n"})
    assert made.samples == due | {"test/1.jpg": ("test", None), "test/2.jpg": ("test", None)}
    assert "no label in a CSV file names a training folder" in made.stderr


def test_a_corrected_label_is_not_overruled_silently(tmp_path):
    labels = SORTED | {"train/b/9.jpg": "a"}
    files = jpegs(*labels) | {"meta.csv": "image,label\n" + "".join(f"{k},{v}\n" for k, v in labels.items())}
    assert "gives train/b/9.jpg the class 'a'" in ingest_files(tmp_path, files, status=1).stderr
    assert ingest_files(tmp_path, files, "--layout", "csv").samples["train/b/9.jpg"] == ("train", "a")


def test_a_split_column_outranks_the_split_folders(tmp_path):
    rows = "".join(f"{key},{name},train\n" for key, name in (SORTED | {"test/a/1.jpg": "a"}).items())
    made = ingest_files(tmp_path, jpegs(*SORTED, "test/a/1.jpg") | {"meta.csv": "image,label,split\n" + rows})
    assert made.samples["test/a/1.jpg"] == ("train", "a")
