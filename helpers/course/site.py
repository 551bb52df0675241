"""The course as linked web pages."""

import copy
import html
import re
from itertools import groupby
from pathlib import Path

import nbformat
from nbconvert import HTMLExporter
from nbformat import NotebookNode

from helpers.course.editions import tagged


def render_site(notebooks: dict[str, NotebookNode], syllabus: str) -> dict[str, str]:
    """Return each page's HTML by file name. The syllabus is the front page."""
    front = nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell(syllabus, id="front")])
    pages = {f"{name}.html": page for name, page in ({"index": front} | notebooks).items()}
    titles = {name: _headings(page, "#")[0] for name, page in pages.items()}
    exporter = HTMLExporter(
        template_file=str(Path(__file__).with_name("page.html.j2")),
        exclude_input_prompt=True,
        exclude_output_prompt=True,
    )
    site = {}
    for name, page in pages.items():
        contents = {"titles": titles, "here": name, "sections": _headings(page, "##")}
        resources = {"metadata": {"name": titles[name]}, "contents": contents}
        site[name], _ = exporter.from_notebook_node(_for_the_web(page), resources)
    return site


def _headings(notebook: NotebookNode, level: str) -> list[str]:
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    return re.findall(rf"^{level} (.+)$", re.sub(r"(?s)```.*?```", "", prose), re.MULTILINE)


def _for_the_web(notebook: NotebookNode) -> NotebookNode:
    """Point links at pages, describe figures, and mark the ends of each solution."""
    notebook = copy.deepcopy(notebook)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = re.sub(r"(\]\(\d\d_\w+)\.ipynb", r"\1.html", cell.source)
            cell.source = cell.source.replace("](README.md", "](index.html")
        for output in cell.get("outputs", []):
            if picture := output.get("data", {}).get("image/png"):
                alt = html.escape(cell.metadata.get("alt", "Figure"))
                output.data = {
                    "text/html": f'<img alt="{alt}" src="data:image/png;base64,{picture}">'
                }
    for is_solution, run in groupby(notebook.cells, lambda cell: tagged(cell, "solution")):
        if is_solution:
            cells = list(run)
            cells[0].metadata["opens_fold"] = cells[-1].metadata["closes_fold"] = True
    return notebook
