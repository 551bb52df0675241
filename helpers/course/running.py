"""Run a notebook from the top and leave it fit to save."""

from pathlib import Path

from nbclient import NotebookClient
from nbformat import NotebookNode
from traitlets.config import Config

from helpers.course.editions import tagged

WIDGET = "application/vnd.jupyter.widget-view+json"
KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}


def run_notebook(notebook: NotebookNode, folder: Path) -> None:
    """Execute `notebook` in place, in a fresh kernel started in `folder`."""
    NotebookClient(
        notebook,
        kernel_name="python3",
        config=Config(KernelManager=Config(transport_encryption="auto")),
        record_timing=False,
        coalesce_streams=True,
        resources={"metadata": {"path": str(folder)}},
    ).execute()
    # Only what the run added goes: this Python's version, and the state of dead widgets.
    notebook.metadata.pop("widgets", None)
    notebook.metadata["language_info"] = {"name": "python", "pygments_lexer": "ipython3"}
    notebook.metadata.setdefault("kernelspec", KERNEL)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            # Sliders and progress bars are dead without their kernel.
            cell.outputs = [out for out in cell.outputs if WIDGET not in out.get("data", {})]
        if tagged(cell, "solution"):
            cell.metadata["jupyter"] = {**cell.metadata.get("jupyter", {}), "source_hidden": True}
            if cell.cell_type == "code":
                cell.metadata["jupyter"]["outputs_hidden"] = True
                cell.metadata["collapsed"] = True
