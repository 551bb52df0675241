"""A user's test run fails on our faults. A strict run fails on any library's warning too."""

import os
import shutil
import subprocess
import sys

import nbformat
import pytest
from places import PROJECT

pytestmark = pytest.mark.system

LIBRARY = """
import warnings
def grumble():
    warnings.warn("another library is out of date", FutureWarning)
def scold():
    warnings.warn("the caller is out of date", DeprecationWarning, stacklevel=2)
"""
CALLS = {
    "between_libraries": "import library; library.grumble()",
    "about_us": "import library; library.scold()",
    "about_helpers": "from helpers import stale; stale.call()",
    "numerical": "import numpy, pandas; numpy.log(pandas.Series([0.0]))",
}


def run_pytest(folder, *command, **variables):
    variables = os.environ | {"PYTHONPATH": str(folder)} | variables
    command = [sys.executable, *command]
    return subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)


@pytest.fixture
def project(tmp_path):
    for name in ("conftest.py", "pyproject.toml"):
        shutil.copy(PROJECT / name, tmp_path)
    for name in ("helpers", "notebooks", "tests"):
        (tmp_path / name).mkdir()
    (tmp_path / "library.py").write_text(LIBRARY)
    (tmp_path / "helpers/__init__.py").touch()
    (tmp_path / "helpers/stale.py").write_text("import library\ndef call(): library.scold()")
    for name, call in CALLS.items():
        (tmp_path / f"tests/test_{name}.py").write_text(f"def test(): {call}")
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(call)])
        nbformat.write(notebook, tmp_path / f"notebooks/{name}.ipynb")
    return tmp_path


@pytest.mark.parametrize("strict", ["", "1"])
def test_whose_warnings_fail_the_run(project, strict):
    command = ["-m", "pytest", "--nbmake", "-rp"]
    output = run_pytest(project, *command, LINEAR_RETURNS_STRICT=strict).stdout
    passed = [line for line in output.splitlines() if line.startswith("PASSED")]
    assert all("between_libraries" in line for line in passed), passed
    assert ("8 failed" if strict else "6 failed, 2 passed") in output


def test_a_plugin_may_warn_while_pytest_starts(project):
    """nbmake does, on Windows with Python 3.14."""
    plugin = "import library\ndef pytest_addoption(parser): library.scold()"
    (project / "plugin.py").write_text(plugin)
    command = ["-m", "pytest", "-p", "plugin", "--collect-only"]
    assert run_pytest(project, *command, LINEAR_RETURNS_STRICT="1").returncode == 0
