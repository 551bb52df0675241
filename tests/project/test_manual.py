"""The manual's examples run, and its links lead somewhere."""

import re

import pytest
from download_server import server, yahoo  # noqa: F401
from manual import PAGES, commands, examples
from places import PROJECT

import helpers
from helpers import load_market, simulate_market


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    path = PROJECT / page
    for link in re.findall(r"\]\((?!http)([^)#]+)", path.read_text(encoding="utf-8")):
        assert (path.parent / link).exists(), link


def test_every_public_name_is_in_the_reference():
    reference = (PROJECT / "helpers/README.md").read_text(encoding="utf-8")
    assert [name for name in helpers.__all__ if f"`{name}" not in reference] == []


@pytest.mark.parametrize("page", ["README.md", "tests/README.md"])
def test_ci_runs_every_command(page):
    script = (PROJECT / ".ci/run").read_text(encoding="utf-8")
    elsewhere = {"bash .ci/run", "python run.py lab"}  # The browser test runs the second.
    elsewhere |= {"pip install .", "linear-returns notebooks course"}  # As in test_install.py.
    assert [c for c in commands(page) if c not in elsewhere and c not in script] == []


def test_the_first_example_finds_the_planted_signal():
    exec(examples("helpers/README.md", "python")[0], names := {})
    assert (names["ic"].mean() > 0.01).all()


@pytest.mark.system
def test_the_dask_example():
    exec("".join(examples("helpers/README.md", "python")), names := {})
    assert names["run"].predictions.shape == (75_000, 2)


def test_the_example_that_switches_sources(yahoo, home, tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    (tmp_path / "my_prices").mkdir()
    simulate_market(3, 30).prices.to_csv(tmp_path / "my_prices/prices.csv")
    exec(examples("data/README.md", "python")[0], {})
    assert {"wiki", "yahoo", "french"} <= {path.name for path in home.iterdir()}
    assert load_market().simulated


@pytest.mark.system
@pytest.mark.filterwarnings("ignore:.*pickl")  # PyTables, on the format itself.
def test_the_example_that_converts_an_hdf5_store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    market = simulate_market(3, 30)
    prices = market.prices.rename(lambda day: day.replace(year=2017), level="date")
    prices.assign(adj_close=prices["close"] / 2).to_hdf("assets.h5", key="quandl/wiki/prices")
    market.sectors.to_frame().to_hdf("assets.h5", key="us_equities/stocks")
    exec(examples("data/README.md", "python")[1], {})
    loaded = load_market("my_prices")
    assert loaded.prices["close"].to_list() == pytest.approx(prices["close"] / 2)
    assert loaded.sectors.to_dict() == market.sectors.to_dict()
