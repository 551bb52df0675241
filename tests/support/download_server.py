"""A loopback server and a stand-in for yfinance, so that no test leaves the machine."""

import hashlib
import io
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from vendor_files import ADJUSTED, LAYOUTS, PLAIN, write_zip

from helpers.data import download, wiki

FRENCH = "Made up from the 202001 CRSP database.\r\n\r\n,Mom\r\n202001,  1.50\r\n202002, -0.25\r\n"
SECTORS = b"ticker,name,sector\nACME,Acme,Energy\n"
# The last five rows fall after the years that are kept.
PRICES = LAYOUTS["wiki/WIKI_PRICES.csv"][0].replace("2021-", "2017-", 10).encode()


def zipped(name, contents):
    return write_zip(io.BytesIO(), {name: contents}).getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests.append(self.path)
        kind = "sectors" if "sectors" in self.path else "wiki" if "wiki" in self.path else "french"
        body, fault = server.bodies[kind], server.faults.get(kind)
        if fault == "together":
            server.barrier.wait()
        moved = fault == "redirect" and not self.path.startswith("/moved")
        body = b"<html>Please sign in</html>" if fault == "page" else body
        body = server.wrong[kind] if fault == "wrong" else body
        start = int(self.headers.get("Range", "=0-").split("=")[1].split("-")[0])
        start = 0 if server.ignores_ranges else start
        server.starts.append(start)
        status = 302 if moved else fault if isinstance(fault, int) else 206 if start else 200
        self.send_response(status)
        self.send_header("Location", f"/moved{self.path}")
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(body) - 1}/{len(body)}")
        if fault != "cut, with no length":
            self.send_header("Content-Length", str(len(body) - start))
        self.end_headers()
        partial = fault in ("cut", "cut, with no length", "stall")
        stop = len(body) // 2 if partial else len(body)
        if server.breaks and kind == "wiki":
            stop = server.breaks.pop(0)
        with suppress(ConnectionError):  # A client that seeks hangs up on the first response.
            self.wfile.write(body[start:stop])
        if fault == "stall":
            server.released.wait(30)

    def log_message(self, *args):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.faults = [], {}
        server.starts, server.breaks, server.ignores_ranges = [], [], False
        server.released, server.barrier = threading.Event(), threading.Barrier(2, timeout=30)
        server.bodies = {
            "french": zipped("Mom.CSV", FRENCH),
            "wiki": zipped("WIKI_PRICES.csv", PRICES),
            "sectors": SECTORS,
        }
        server.wrong = {
            "french": zipped("Mom.CSV", "No table here"),
            "wiki": zipped("WIKI_PRICES.csv", PRICES.replace(b"ACME", b"ACNE")),
            "sectors": SECTORS.replace(b"Energy", b"Media"),
        }
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(download, "FIRST_WAIT", 0)
        monkeypatch.setattr(download, "FRENCH_URL", url)
        monkeypatch.setattr(wiki, "PRICES_URL", f"{url}/wiki")
        monkeypatch.setattr(wiki, "SECTORS_URL", f"{url}/sectors")
        monkeypatch.setattr(wiki, "PRICES_SHA256", hashlib.sha256(PRICES).hexdigest())
        monkeypatch.setattr(wiki, "SECTORS_SHA256", hashlib.sha256(SECTORS).hexdigest())
        monkeypatch.setitem(sys.modules, "yfinance", None)
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        yield server
        server.released.set()
        server.shutdown()


@pytest.fixture
def yahoo(server, monkeypatch):
    """Like yfinance: `end` is left out, and a ticker that fails is a block of NaN, or absent."""

    def stand_in(tickers, start, end, auto_adjust=True, timeout=10):
        assert not auto_adjust
        bars = PLAIN.rename(columns=str.title).assign(**{"Adj Close": ADJUSTED["close"]})
        bars = bars[(bars.index >= start) & (bars.index < end)].rename_axis("Date")
        found = {t: bars * (np.nan if t == "GONE" else 1) for t in tickers if t != "LIMITED"}
        if not found:
            return pd.DataFrame()
        return pd.concat(found, axis=1, names=["Ticker", "Price"]).swaplevel(axis=1)

    monkeypatch.setitem(sys.modules, "yfinance", SimpleNamespace(download=stand_in))
