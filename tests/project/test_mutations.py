"""Break a finding without raising an exception, and see the tests and the notebooks object."""

import os
import shutil
import subprocess
import sys

import pytest
from places import PROJECT

MUTATIONS = {
    "a target's sign is flipped": (
        "helpers/features.py",
        'f"target_{h}d": on_rows(',
        'f"target_{h}d": -on_rows(',
        "tests/data/test_simulate.py",
        "notebooks/05_*",
    ),
    "the purge is dropped": (
        "helpers/cv.py",
        "train_stop = test_start - purged",
        "train_stop = test_start",
        "tests/test_cv.py",
        "notebooks/05_*",
    ),
    "ATR is z-scored over its whole history": (
        "helpers/features.py",
        "talib.ATR(high, low, close, timeperiod=14) / close",
        "((atr := talib.ATR(high, low, close, 14)) - pd.Series(atr).mean()) / pd.Series(atr).std()",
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
