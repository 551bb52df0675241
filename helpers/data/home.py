"""The folder for downloads, caches and exports."""

import os
from pathlib import Path

import platformdirs


def home_folder() -> Path:
    """`LINEAR_RETURNS_HOME`, else `data/` in a checkout, else the user's cache folder.

    The folder may not exist yet.
    """
    if chosen := os.environ.get("LINEAR_RETURNS_HOME"):
        return Path(chosen).expanduser().resolve()
    project = Path(__file__).resolve().parents[2]
    if (project / "pyproject.toml").exists() and (project / "notebooks").is_dir():
        return project / "data"
    return platformdirs.user_cache_path("linear-returns")
