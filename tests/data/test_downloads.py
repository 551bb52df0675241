"""Downloads, against a loopback server and a stand-in for yfinance."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from download_server import server, yahoo  # noqa: F401
from pandas.testing import assert_frame_equal
from vendor_files import ADJUSTED, PLAIN, panel

from helpers import choose_market, download_french, download_yahoo, load_market
from helpers.data import download
from helpers.data.reading import files


def kept(home):
    return sorted(path.name for path in home.rglob("*") if path.is_file())


def check_wiki():
    market = load_market("wiki")
    expected = ADJUSTED[:10].set_axis(PLAIN.index[:10] - pd.DateOffset(years=4))
    assert_frame_equal(market.prices, panel(expected))
    assert (market.name, market.sectors.to_dict()) == ("wiki", {"ACME": "Energy"})


def check_french():
    path = download_french("Mom") / "Mom_CSV.zip"
    assert download.read_french(path)["Mom"].tolist() == [1.5, -0.25]


FAULTS = [404, 429, 500, "page", "cut", "cut, with no length", "wrong", "stall"]


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("kind", ["french", "wiki", "sectors"])
def test_a_failed_download_keeps_nothing_and_a_retry_works(server, home, monkeypatch, kind, fault):
    check = check_french if kind == "french" else check_wiki
    server.faults[kind] = fault
    cause = {"stall": "timed out", "wrong": "" if kind == "french" else "hash"}.get(fault, "")
    cause = str(fault) if isinstance(fault, int) else cause
    with monkeypatch.context() as patch:
        patch.setattr(download, "TIMEOUT", 1 if fault == "stall" else 30)
        with pytest.raises(OSError, match=rf"Couldn't download http\S+: .*{cause}"):
            check()
    assert kept(home) == (["sectors.csv"] if kind == "wiki" else [])
    server.faults.clear()
    check()


def test_redirects_are_followed_and_nothing_is_fetched_twice(server):
    server.faults = dict.fromkeys(server.bodies, "redirect")
    for _ in range(2):
        check_wiki()
        check_french()
    assert len(server.requests) == 6


def test_nothing_is_downloaded_unless_asked_for(server, home):
    assert load_market().simulated
    assert server.requests == kept(home) == []


def test_a_failed_download_is_not_saved_as_the_choice(server, home):
    server.faults["sectors"] = 500
    with pytest.raises(OSError, match="500"):
        choose_market("wiki")
    assert kept(home) == []
    server.faults.clear()
    choose_market("wiki")
    assert load_market().name == "wiki"


def test_french_files_by_default_and_by_name(server, home):
    assert download_french() == home / "french"
    assert kept(home) == sorted(f"{name}_CSV.zip" for name in download.FRENCH_FILES)
    download_french("25_Portfolios_5x5_CSV.zip")
    with pytest.raises(ValueError, match="not the name of a file"):
        download_french("../elsewhere")
    assert len(server.requests) == 6


def test_damaged_copies_are_rebuilt(server, home):
    check_wiki()
    (copy,) = home.rglob("*.parquet")
    damaged = copy.read_bytes().replace(b"ACME", b"ACNE", 1)
    copy.write_bytes(damaged)
    check_wiki()
    assert len(server.requests) == 2  # The zip was still sound.
    check_french()
    for path in [path for path in home.rglob("*") if path.is_file()]:
        path.write_bytes(path.read_bytes()[:-30])
    check_wiki()
    check_french()


def test_an_oversized_download_is_refused(home, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 100)
    with pytest.raises(OSError, match="over the limit"):
        check_french()
    assert kept(home) == []


def test_two_loads_at_once(server, home):
    server.faults = dict.fromkeys(server.bodies, "together")
    with ThreadPoolExecutor(2) as pool:
        for job in [pool.submit(check_wiki), pool.submit(check_wiki)]:
            job.result()
    check_wiki()
    assert len(server.requests) == 4 and not list(home.rglob(".part-*"))


def test_a_process_killed_in_mid_write_corrupts_nothing(server, home):
    script = """
import sys
from helpers.data import download
def write(self, data):
    download.io.FileIO.write(self, data[:50])
    print("writing", flush=True)
    sys.stdin.read()
download._LimitedFile.write, download.FRENCH_URL = write, sys.argv[1]
download.download_french("Mom")
"""
    command, pipe = [sys.executable, "-c", script, download.FRENCH_URL], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:
        assert "writing\n" in process.stdout
        process.kill()
    assert not list(home.rglob("Mom_CSV.zip"))
    check_french()


def test_yahoo_files_load_and_failed_tickers_are_named(yahoo):
    tickers = ["0700.HK", "BRK-B", "NA", "^ACME"]
    with pytest.warns(UserWarning, match="no prices for GONE, LIMITED"):
        folder = download_yahoo([*tickers, "gone", "LIMITED"], "2021-03-01", "2021-03-19")
    assert_frame_equal(load_market(folder).prices, panel(ADJUSTED, tickers))


@pytest.mark.parametrize("tickers", ["GONE", "LIMITED"])
def test_yahoo_with_no_prices_is_an_error(yahoo, home, tickers):
    with pytest.raises(OSError, match=f"no prices for {tickers}"):
        download_yahoo(tickers, "2021-03-01", "2021-03-19")
    assert kept(home) == []


def test_yahoo_says_what_to_install():
    with pytest.raises(ImportError, match="%pip install yfinance") as refusal:
        download_yahoo("ACME", "2021-03-01", "2021-03-19")
    assert f'"{sys.executable}" -m pip install yfinance' in str(refusal.value)
