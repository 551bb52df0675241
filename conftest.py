"""The environment that every test and every notebook kernel inherits."""

import os
import tempfile
from pathlib import Path

import pytest

# Libraries' deprecations of each other, which Python hides from users, would kill the kernel.
KERNEL_WARNINGS = [
    "error",
    "ignore::ResourceWarning",
    "ignore::DeprecationWarning",
    "error::DeprecationWarning:__main__",
]


def pytest_configure(config):
    patch = pytest.MonkeyPatch()
    config.add_cleanup(patch.undo)

    # The variable outranks the choice saved by notebook 00, so tests never see that choice.
    source = os.environ.get("LINEAR_RETURNS_DATA") or "simulated"
    if source not in ("simulated", "wiki"):
        source = str(Path(source).expanduser().resolve())  # Kernels start in another folder.
    patch.setenv("LINEAR_RETURNS_DATA", source)

    # A scratch home keeps the user's exports safe. "wiki" needs the real one for its download.
    if home := os.environ.get("LINEAR_RETURNS_HOME"):
        patch.setenv("LINEAR_RETURNS_HOME", str(Path(home).expanduser().resolve()))
    elif source != "wiki":
        scratch = tempfile.TemporaryDirectory()
        config.add_cleanup(scratch.cleanup)
        patch.setenv("LINEAR_RETURNS_HOME", scratch.name)

    # Test workers already fill the cores.
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        patch.setenv(name, os.environ.get(name, "1"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Make warnings fatal in notebooks too: pytest's own filter doesn't reach a kernel."""
    with pytest.MonkeyPatch.context() as patch:
        if item.path.suffix == ".ipynb":
            patch.setenv("PYTHONWARNINGS", ",".join(KERNEL_WARNINGS))
        return (yield)
