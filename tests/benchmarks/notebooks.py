"""Run each notebook in a fresh kernel, and print its wall time and the kernel's peak memory.

python tests/benchmarks/notebooks.py [SOURCE]
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import nbformat

from helpers.course.editions import read_course
from helpers.course.running import run_notebook

PEAK = "import resource; print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6)"  # Linux


def main():
    if len(sys.argv) > 1:
        os.environ["LINEAR_RETURNS_DATA"] = sys.argv[1]
    print("| Notebook | Seconds | Peak GB |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as home:
        os.environ.setdefault("LINEAR_RETURNS_HOME", home)
        for name, notebook in read_course().items():
            notebook.cells.append(nbformat.v4.new_code_cell(PEAK))
            start = time.perf_counter()
            run_notebook(notebook, Path.cwd())
            seconds, peak = time.perf_counter() - start, float(notebook.cells[-1].outputs[0].text)
            print(f"| {name[:2]} | {seconds:.0f} | {peak:.1f} |", flush=True)


if __name__ == "__main__":
    main()
