"""`cmake --install`, its man pages, and the conda recipe's agreement with the build."""

import re

import pytest
import yaml
from programs import BUILD, ROOT, avocet, call

pytestmark = pytest.mark.unsanitized


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that has been moved since."""
    folder = tmp_path_factory.mktemp("install")
    call("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def test_an_installation_uses_its_own_manifests_and_recipes(prefix, tmp_path):
    def installed(*args, **options):
        return call(prefix / "bin/avocet", *args, cwd=tmp_path, **options)

    assert "avocet compare" in installed("run", "demo", "-n").stdout
    assert str(prefix) in installed("run", "regimes", status=2).stderr
    assert str(prefix) in installed("train", "set", "-o", "run", "--needs").stdout
    installed("init")


def test_every_command_has_a_man_page_with_all_its_options(prefix):
    programs = {path.name for path in (prefix / "bin").glob("avocet-*")} - {"avocet-task"}
    for name in programs | {"avocet-shards-audit"}:
        page = (prefix / f"share/man/man1/{name}.1").read_text().replace("\\-", "-")
        options = re.findall(
            r"^  (?:-., |    )(--[a-z-]+)", avocet(*name.split("-")[1:], "--help").stdout, re.M
        )
        assert re.findall(r"^\.TP\n\.B (?:-., )?(--[a-z-]+)", page, re.M) == options != [], name
        assert ".SH EXAMPLE\n" in page


def test_the_conda_recipe_follows_the_build():
    recipe = yaml.safe_load((ROOT / "packaging/conda/recipe.yaml").read_text())
    assert avocet("--version").stdout.split()[1] == recipe["package"]["version"]
    listed = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    tools = re.compile("gcc|gxx|sysroot|cmocka")  # there, gcc brings libgomp
    requirements = recipe["requirements"]["build"][2:] + recipe["requirements"]["host"]
    assert {re.sub("[ =]", "", package) for package in requirements if package != "libgomp"} == {
        package.replace("=", "") for package in listed if not tools.match(package)
    }
