"""The `linear-returns` command line."""

import argparse
from pathlib import Path

import nbformat

from helpers.course.running import run_notebook


def main() -> None:
    parser = argparse.ArgumentParser(prog="linear-returns")
    commands = parser.add_subparsers(required=True)
    refresh = commands.add_parser("refresh", help="run notebooks and save their outputs")
    refresh.add_argument("files", nargs="+", type=Path)
    for path in parser.parse_args().files:
        notebook = nbformat.read(path, as_version=4)
        run_notebook(notebook, path.parent)
        nbformat.write(notebook, path)
