import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import transfer_lib as tl
from transfer_lib.pipeline.sources import imported_names

PACKAGE = Path(tl.__file__).parent
LAYERS = [
    "core", "data", "models", "engine", "training", "generators", "modalities", "attacks",
    "registry", "attacking", "trainer", "evaluation", "tasks", "runs", "experiments", "studies",
    "figures", "checking", "benchmarking", "auditing", "cli", "pipeline", "conclusions", "book",
]  # fmt: skip


def imported_by(path, for_annotations=True):
    tree = ast.parse(path.read_text())
    if not for_annotations:
        tree.body = [each for each in tree.body if "if TYPE_CHECKING" not in ast.unparse(each)]
    files = (PACKAGE.parent / f"{name.replace('.', '/')}.py" for name in imported_names(tree))
    return filter(Path.is_file, files)


def layers_imported_by(path):
    return {file.relative_to(PACKAGE).parts[0].removesuffix(".py") for file in imported_by(path)}


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_one_way(layer):
    paths = [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]
    assert paths
    later = set(LAYERS[LAYERS.index(layer) + 1 :])
    assert not {path.name for path in paths if later & layers_imported_by(path)}


def test_no_files_import_each_other_in_a_circle():
    graph = {path: set(imported_by(path, for_annotations=False)) for path in PACKAGE.rglob("*.py")}
    assert sum(map(len, graph.values())) > len(graph)
    TopologicalSorter(graph).prepare()  # raises, and names the circle


def test_every_module_is_in_a_layer():
    found = {path.stem for path in PACKAGE.iterdir() if not path.name.startswith("_")}
    assert found - {"py"} == set(LAYERS)


def test_package_files_hold_no_code_since_no_stage_depends_on_them():
    for path in PACKAGE.glob("*/**/__init__.py"):
        assert len(ast.parse(path.read_text()).body) == 1, path


def test_the_public_names_need_no_extra():
    extras = {"dvc", "papermill", "nbformat", "IPython", "transformers", "diffusers", "ray"}
    extras |= {
        "onnx",
        "onnxruntime",
        "av",
        "jiwer",
        "pycocotools",
        "sklearn",
        "soundfile",
        "trimesh",
    }
    program = (
        f"import sys; sys.modules.update(dict.fromkeys({extras}));"
        "from transfer_lib import *; print(len(methods()))"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert int(printed) == len(tl.methods())
