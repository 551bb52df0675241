import os
from pathlib import Path

import matplotlib
import pytest

matplotlib.use("Agg")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Give each test an empty home folder and no chosen source."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("LINEAR_RETURNS_HOME", str(folder))
    monkeypatch.delenv("LINEAR_RETURNS_DATA", raising=False)
    return folder


@pytest.fixture(scope="session")
def real_data():
    """The folder of third-party data, which the project may not distribute."""
    folder = os.environ.get("LINEAR_RETURNS_TEST_DATA")
    if not folder:
        pytest.skip("LINEAR_RETURNS_TEST_DATA doesn't name a folder of third-party data")
    return Path(folder).resolve()
