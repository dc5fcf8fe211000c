import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LAYERS = ["sde", "fokker_planck", "verification"]


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("package", LAYERS)
def test_imports_go_one_way_and_through_the_export_lists(package):
    later, earlier = LAYERS[LAYERS.index(package) + 1 :], LAYERS[: LAYERS.index(package)]
    wrong = [
        (path.name, name)
        for path in (ROOT / package).rglob("*.py")
        for name in imported(path)
        if name.split(".")[0] in later or (name.split(".")[0] in earlier and "._" in name)
    ]
    assert wrong == []


@pytest.mark.parametrize("package", LAYERS)
def test_every_export_loads_in_a_fresh_interpreter(package):
    program = f"import {package} as p; print(sum(getattr(p, name) is not None for name in p.__all__) - len(p.__all__))"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout == "0\n"


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    # A file in the place of each directory stops a superuser too, as permissions would not.
    for package in LAYERS:
        shutil.copytree(ROOT / package, tmp_path / package, ignore=shutil.ignore_patterns("__pycache__"))
    for source in list(tmp_path.rglob("*.py")):
        (source.parent / "__pycache__").touch()
    home = tmp_path / "home"
    home.touch()
    program = (
        "import sde, fokker_planck as fp, verification; verification.verify, sde.simulate, fp.solve\n"
        "print(sde.__file__, sde.compiled()(lambda x: x + 1)(1))"
    )
    (tmp_path / "program.py").write_text(program)
    environment = os.environ | {"HOME": str(home), "XDG_CACHE_HOME": str(home), "NUMBA_CACHE_DIR": str(home)}
    done = subprocess.run([sys.executable, tmp_path / "program.py"], env=environment, capture_output=True, text=True)
    assert done.stdout == f"{tmp_path / 'sde' / '__init__.py'} 2\n", done.stderr
