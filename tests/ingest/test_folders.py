"""Classes and splits from folder names."""

import unicodedata

import pytest
from archives import read_split
from ingesting import ingest, ingest_files, jpeg, jpegs

# Each maps a file to its key, split and class, or to None if it is ignored.
TREES = {
    "split names": {
        "Training/a/1.jpg": ("Training/a/1.jpg", "train", "a"),
        "VAL/a/1.jpg": ("VAL/a/1.jpg", "valid", "a"),
        "validation/b/1.jpg": ("validation/b/1.jpg", "valid", "b"),
        "Test_set/b/1.jpg": ("Test_set/b/1.jpg", "test", "b"),
    },
    "wrapped, with pictures outside": {
        "test/birds/train/a/1.jpg": ("train/a/1.jpg", "train", "a"),
        "test/birds/valid/a/deep/1.jpg": ("valid/a/deep/1.jpg", "valid", "a"),
        "test/birds/valid/b/1.jpg": ("valid/b/1.jpg", "valid", "b"),
        "test/birds/images to predict/1.jpg": None,
    },
    "doubled split folders": {
        "seg_train/seg_train/a/1.jpg": ("seg_train/seg_train/a/1.jpg", "train", "a"),
        "valid/images/a/1.jpg": ("valid/images/a/1.jpg", "valid", "a"),
        "test/test/1.jpg": ("test/test/1.jpg", "test", None),
    },
    "flat test folder": {
        "train/a/1.jpg": ("train/a/1.jpg", "train", "a"),
        "train/stray.jpg": None,
        "test/1.jpg": ("test/1.jpg", "test", None),
    },
    "a test folder for Keras": {
        "train/a/1.jpg": ("train/a/1.jpg", "train", "a"),
        "test/unknown/1.jpg": ("test/unknown/1.jpg", "test", None),
    },
    "masks beside the images": {
        "cub/images/a/1.jpg": ("a/1.jpg", "train", "a"),
        "cub/images/masks/1.jpg": ("masks/1.jpg", "train", "masks"),
        "cub/segmentations/a/1.png": None,
    },
    "splits named after the data set": {
        "Birds_train/freight train/1.jpg": ("Birds_train/freight train/1.jpg", "train", "freight train"),
        "birds_test/birds_test/a/1.jpg": ("birds_test/birds_test/a/1.jpg", "test", "a"),
    },
    "bare classes": {
        "x/y/a/1.jpg": ("a/1.jpg", "train", "a"),
        "x/y/b/male/1.jpg": ("b/male/1.jpg", "train", "b"),
        "x/cover.png": None,
    },
    "a class called train": {
        "bus/1.jpg": ("bus/1.jpg", "train", "bus"),
        "train/1.jpg": ("train/1.jpg", "train", "train"),
    },
    "a class called train, in splits": {
        "train/bus/1.jpg": ("train/bus/1.jpg", "train", "bus"),
        "train/train/1.jpg": ("train/train/1.jpg", "train", "train"),
        "test/train/1.jpg": ("test/train/1.jpg", "test", "train"),
    },
    "one split only": {
        "birds/test/a/1.jpg": ("test/a/1.jpg", "test", "a"),
    },
    "a wrapper that sounds like a split": {
        "test/birds/a/1.jpg": ("a/1.jpg", "train", "a"),
    },
    "splits inside classes": {
        "a/train/1.jpg": ("a/train/1.jpg", "train", "a"),
        "b/test/1.jpg": ("b/test/1.jpg", "test", "b"),
    },
}


@pytest.mark.parametrize("name", TREES)
def test_tree(tmp_path, name):
    tree = TREES[name]
    made = ingest_files(tmp_path, jpegs(*tree))
    assert made.samples == {due[0]: due[1:] for due in tree.values() if due}
    assert len(made.listed("ignored")) == list(tree.values()).count(None)


def test_clutter_is_listed_and_never_a_class(tmp_path):
    clutter = jpegs("__MACOSX/train/a/._1.jpg", "train/a/._1.jpg", "train/.ipynb_checkpoints/1.jpg")
    clutter |= dict.fromkeys(["train/.DS_Store", "train/a/Thumbs.db", "model.h5", "attributes.txt"], "x")
    made = ingest_files(
        tmp_path, jpegs("train/a/1.jpg") | clutter | {"train/notes/todo.txt": "x"}, "--strict"
    )
    assert made.classes == ["a"]
    assert made.listed("ignored").keys() == {*clutter, "train/notes/todo.txt"}
    assert "8 ignored" in made.stdout


def test_one_class_list_in_natural_order(tmp_path):
    made = ingest_files(tmp_path, jpegs("train/10/a.jpg", "train/2/a.jpg", "valid/1/a.jpg", "test/10/a.jpg"))
    assert made.classes == ["1", "2", "10"]
    assert read_split(made.folder, "test")["labels"].tolist() == [2]
    assert "no training photo: 1, such as '1'" in made.stderr


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_composed_and_decomposed_names_are_one_class(tmp_path, locale):
    name, apart = "Mésange 鳥", unicodedata.normalize("NFD", "Mésange 鳥")
    files = jpegs(f"train/{name}/1.jpg", f"train/{apart}/1.jpg", f"test/{apart}/1.jpg")
    made = ingest_files(tmp_path, files, env={"LC_ALL": locale})
    assert made.classes == [name]
    assert made.samples.keys() == {f"train/{name}/1.jpg", f"train/{apart}/1.jpg", f"test/{name}/1.jpg"}


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("filepaths,labels,data set", "{0},{1},{2}"),
        ("class_index,filepaths,labels,data_set", "0,{0},{1},{2}"),
        ("class id,filepaths,labels,data set,scientific name", "40.0,{0},{1},{2},AVIS"),
    ],
)
def test_folders_decide_against_a_misspelt_index(tmp_path, header, row):
    names = ["train/AUK  LET/1.jpg", "test/AUK  LET/1.jpg", "valid/Auk let/1.jpg"]
    names += ["train/OWL/1.jpg", "train/WREN/1.jpg"]
    listed = [name.replace("AUK  LET", "AKU  LET") for name in names]
    index = "\n".join([header, *(row.format(p, p.split("/")[1], p.split("/")[0]) for p in listed)])
    made = ingest_files(tmp_path, jpegs(*names) | {"birds.csv": index}, "--strict")
    assert made.classes == ["AUK  LET", "OWL", "WREN"]
    assert made.samples.keys() == set(names)
    assert "'Auk let' and 'AUK  LET' differ only in spacing or case" in made.stderr


def test_names_stay_text(tmp_path):
    names = ["=1+1", "<b>", "$(touch x)"]
    made = ingest_files(tmp_path, jpegs(*(f"{name}/1.jpg" for name in names)) | {"=1+1/notes.txt": "x"})
    assert sorted(made.classes) == sorted(names)
    assert list(made.listed("ignored")) == ["'=1+1/notes.txt"]


def test_content_decides_what_is_an_image(tmp_path):
    made = ingest_files(tmp_path, {f"a/{name}": jpeg(0) for name in ["1.JPG", "2.png", "3", "4.txt"]})
    assert len(made.samples) == 4


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (jpegs("1.jpg", "2.jpg"), "have no classes"),
        (jpegs("train/1.jpg", "test/1.jpg"), "have no classes"),
        (jpegs("images/1.jpg") | {"a.csv": "shot,animal\n1.jpg,cat\n"}, "because a.csv has no rows"),
        (jpegs("cars_train/1.jpg", "cars_test/1.jpg"), "have no classes"),
        (jpegs(*(f"{a}/{b}/1.jpg" for a in ("colour", "grey") for b in "abcde")), "either level may be"),
        ({"train.zip": "PK"}, "none of its 1 files is an image"),
    ],
)
def test_a_source_without_classes_is_refused(tmp_path, files, cause):
    assert cause in ingest_files(tmp_path, files, status=1).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["source"]


def test_an_output_inside_the_source_is_not_read(tmp_path):
    ingest_files(tmp_path, jpegs("a/1.jpg"))
    for _ in range(2):
        made = ingest(tmp_path / "source", tmp_path / "source" / "set")
    assert made.listed("ignored") == {}


@pytest.mark.unsanitized
def test_real_birds(real_data, tmp_path):
    made = ingest(real_data / "birds", tmp_path / "set", "--strict")
    assert "10 classes (folders layout), 1574 train, 50 valid, 50 test" in made.stdout
