"""Break a finding without raising an exception, and see the tests and the notebooks object."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[1]
MUTATIONS = {
    "a target's sign is flipped": (
        "helpers/features.py",
        'f"target_{h}d": _growth(',
        'f"target_{h}d": -_growth(',
        "tests/test_simulate.py",
        "notebooks/05_*",
    ),
    "the purge is dropped": (
        "helpers/cv.py",
        "stop = start - self.lookahead + 1",
        "stop = start",
        "tests/test_cv.py",
        "notebooks/05_*",
    ),
    "ATR is z-scored over its whole history": (
        "helpers/features.py",
        "        values[:, rows] = ",
        "        stretch[3] = (stretch[3] - np.nanmean(stretch[3])) / np.nanstd(stretch[3])\n"
        "        values[:, rows] = ",
        "tests/test_features.py",
        "notebooks/03_*",
    ),
}


@pytest.mark.system
@pytest.mark.parametrize("mutation", MUTATIONS)
def test_the_run_turns_red(mutation, tmp_path):
    file, right, wrong, *witnesses = MUTATIONS[mutation]
    copy = tmp_path
    for name in ("helpers", "notebooks", "tests"):
        shutil.copytree(PROJECT / name, copy / name)
    for name in ("conftest.py", "pyproject.toml"):
        shutil.copy(PROJECT / name, copy)
    source = (copy / file).read_text(encoding="utf-8")
    assert source.count(right) == 1
    (copy / file).write_text(source.replace(right, wrong), encoding="utf-8")
    for witness in witnesses:
        result = subprocess.run(
            [sys.executable, "-m", "pytest", "--nbmake", "--exitfirst", *copy.glob(witness)],
            cwd=copy,
            env=os.environ | {"PYTHONPATH": str(copy)},
            capture_output=True,
            text=True,
        )
        assert result.returncode == 1 and "AssertionError" in result.stdout, result.stdout[-3000:]
