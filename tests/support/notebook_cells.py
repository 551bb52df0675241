"""Reach the notebooks' own code, so that tests check it and not a copy."""

from types import SimpleNamespace

import nbformat
from places import NOTEBOOKS


def read_notebook(number):
    (path,) = NOTEBOOKS.glob(f"{number}_*.ipynb")
    return nbformat.read(path, as_version=4)


def definitions(number):
    """Run the cells tagged `definition` (imports, constants, functions) and return their names."""
    names = {}
    for cell in read_notebook(number).cells:
        if "definition" in cell.metadata.get("tags", []):
            exec(cell.source, names)
    return SimpleNamespace(**names)
