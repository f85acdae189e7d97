"""package.xml and setup.py against what the code really imports."""

import ast
import re
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

SOURCES = Path(__file__).parents[2]
PACKAGES = sorted(path.parent.name for path in SOURCES.glob("*/package.xml"))
OPTIONAL = {
    *("lerobot", "safetensors", "torch", "torchvision", "tqdm", "transformers"),  # train
    *("accelerate", "peft", "psutil"),  # train
    *("ray", "pygame", "warp", "mujoco_warp", "stable_baselines3"),  # the other extras
    *("curobo", "carb", "isaacsim", "omni", "pxr", "openpi", "openpi_client", "tyro"),  # apart
}
BROUGHT_ALONG = {"pydantic_core": "pydantic", "mpl_toolkits": "matplotlib"}


def imported_by(package):
    names = set()
    for file in (SOURCES / package / package).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                names |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and node.level == 0:
                names.add(node.module.partition(".")[0])
    return names - sys.stdlib_module_names - OPTIONAL - {package}


def setup_argument(package, name):
    tree = ast.parse((SOURCES / package / "setup.py").read_text())
    found = [n.value for n in ast.walk(tree) if isinstance(n, ast.keyword) and n.arg == name]
    return ast.literal_eval(found[0]) if found else {}


@pytest.fixture(scope="module")
def distributions():
    return packages_distributions()


@pytest.mark.parametrize("package", PACKAGES)
def test_every_import_is_declared(package, distributions):
    manifest = (SOURCES / package / "package.xml").read_text()
    required = set(setup_argument(package, "install_requires"))
    for module in imported_by(package) - set(re.findall(r"<exec_depend>(\w+)<", manifest)):
        module = BROUGHT_ALONG.get(module, module)
        names = {name.lower().replace("_", "-") for name in distributions.get(module, [])}
        assert required & {module, *names}, f"{package} imports {module} without declaring it"


@pytest.mark.parametrize("package", PACKAGES)
def test_every_data_file_is_installed(package):
    patterns = setup_argument(package, "package_data")[""]
    for file in (SOURCES / package / package).rglob("*.*"):
        assert any(map(file.match, ["*.py", "*.pyc", *patterns])), file


@pytest.mark.parametrize("package", PACKAGES)
def test_every_package_has_the_version_that_the_command_prints(package, franka_vla):
    version = franka_vla("--version")[0].removeprefix("franka-vla ").strip()
    assert setup_argument(package, "version") == version
    assert f"<version>{version}<" in (SOURCES / package / "package.xml").read_text()
    assert f'\nversion = "{version}"' in (SOURCES.parent / "pyproject.toml").read_text()
