"""The notebooks as shipped, and the edition to hand out."""

from pathlib import Path

import nbformat
from nbformat import NotebookNode


def course_folder() -> Path:
    """The notebooks inside an installed package, or beside it in a checkout."""
    here = Path(__file__).resolve().parent
    return here / "notebooks" if (here / "notebooks").is_dir() else here.parents[1] / "notebooks"


def read_course() -> dict[str, NotebookNode]:
    """Every notebook, in order, by its file name without the ending."""
    paths = sorted(course_folder().glob("[0-9][0-9]_*.ipynb"))
    return {path.stem: nbformat.read(path, as_version=4) for path in paths}


def tagged(cell: NotebookNode, tag: str) -> bool:
    return tag in cell.metadata.get("tags", [])


def make_student_edition(notebook: NotebookNode) -> None:
    """Remove solutions, hidden checks and outputs, and leave room under each exercise."""
    cells = []
    for cell in notebook.cells:
        if tagged(cell, "solution"):
            continue
        cell.metadata.pop("nbmake", None)
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
        cells.append(cell)
        if tagged(cell, "exercise"):
            cells.append(nbformat.v4.new_code_cell(id=f"{cell.id}-answer"))
    notebook.cells = cells
