import pytest
from archives import make_set, read_split
from masked import add_masks
from runs import make_run

CLASSES = ["<b>crow", "=1+1", "gull, little", "heron", "kite", "lark", "ørn"]


@pytest.fixture(scope="session")
def birds(tmp_path_factory):
    """Seven awkwardly named classes of 64 pixels, with masks. The photos lie beside it in birds-photos."""
    folder = tmp_path_factory.mktemp("eval")
    plain = make_set(
        folder / "birds", 64, photo_size=(80, 72), classes=CLASSES, counts={"train": 3, "valid": 1, "test": 3}
    )
    keys = [key for split in ("train", "valid", "test") for key in read_split(plain, split)["keys"]]
    return add_masks(plain, keys, folder / "masked")


@pytest.fixture(scope="session")
def run(birds):
    """Two stages, long enough for the answers to vary."""
    keys = {"batch": 4, "micro_batch": 4, "stage1.learning_rate": 0.01, "stage2.trains": "head"}
    return make_run(birds, birds.parent / "run", regime="cutout", **keys)


@pytest.fixture(scope="session")
def sasp_run(birds):
    """SASP's modules on a frozen ResNet-18, with its centre crop."""
    keys = {
        "size": 56,
        "head": "256,128",
        "trains": "head",
        "learning_rate": 0.01,
        "batch": 8,
        "micro_batch": 8,
    }
    return make_run(birds, birds.parent / "sasp", recipe="sasp", **keys)


@pytest.fixture(scope="session")
def probe_run(birds):
    return make_run(
        birds, birds.parent / "probe", recipe="probe", backbone="dinov2-small", head="", size=56, crop=0.875
    )


@pytest.fixture(scope="session")
def max_run(birds):
    """A ResNet-18 whose one linear layer reads each channel's largest value."""
    return make_run(birds, birds.parent / "max", head="", pool="max", trains="head", learning_rate=0.01)
