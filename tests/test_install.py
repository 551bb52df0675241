"""The package as users get it: built, installed elsewhere, and run from there."""

import os
import shutil
import subprocess
import sys
import tomllib

import pytest
import yaml
from manual import PROJECT, commands

from helpers import simulate_market

UV = [sys.executable, "-m", "uv"]


def test_conda_and_pip_ask_for_the_same_packages():
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
    *conda, pip = yaml.safe_load((PROJECT / "environment.yml").read_text())["dependencies"]
    listed = {name.replace("matplotlib-base", "matplotlib") for name in conda + pip["pip"]}
    tools = {f"python{project['requires-python']}", "pip", "--editable ."}
    assert listed == {*project["dependencies"], *tools}


def run(*command, cwd):
    variables = {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"}
    result = subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-4000:] + result.stderr[-4000:]
    return result.stdout


def install(requirement, folder):
    """Make a new environment under `folder`, and return a function that runs its programs."""
    run(*UV, "venv", "--python", sys.executable, "env", cwd=folder)
    run(*UV, "pip", "install", "--compile-bytecode", "--python", "env", requirement, cwd=folder)
    scripts = folder / "env" / ("Scripts" if os.name == "nt" else "bin")
    return lambda program, *rest: run(shutil.which(program, path=scripts), *rest, cwd=folder)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "mes données").mkdir()
    return tmp_path / "mes données"


@pytest.mark.system
def test_from_a_wheel_the_student_edition_runs(folder):
    run(*UV, "build", "--out-dir", folder, cwd=PROJECT)
    program = install(next(folder.glob("*.whl")), folder)
    program("linear-returns", "notebooks", "cours d'été", "--student")
    assert "11 passed" in program("pytest", "--nbmake", "-n2", "cours d'été")


@pytest.mark.system
def test_from_a_git_url_the_syllabus_commands_work_on_yahoo_files(folder):
    program = install(f"git+{PROJECT.as_uri()}", folder)
    # Three years of 30 stocks with no sectors, whose tickers must stay text in the pages.
    (folder / "my_prices").mkdir()
    for ticker, bars in simulate_market(30, 756, seed=5).prices.groupby("ticker"):
        bars = bars.droplevel("ticker").rename(columns=str.title).rename_axis("Date")
        bars = bars.assign(**{"Adj Close": 0.9 * bars["Close"]}, Ticker=f"<kbd>{ticker}")
        bars.to_csv(folder / "my_prices" / f"{ticker}.csv")
    for command in commands("notebooks/README.md"):
        program(*command.split())
    for edition in ("course", "handout", "site", "report"):
        assert len(list((folder / edition).iterdir())) == 12
    pages = [path.read_text(encoding="utf-8") for path in sorted((folder / "report").iterdir())]
    assert "Market my_prices: 30 stocks" in pages[5] and "&lt;KBD&gt;" in pages[5]
    assert not any("<kbd>" in page.lower() for page in pages)
