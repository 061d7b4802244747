"""Partial reads and downloads, against a server of our own on loopback."""

import hashlib
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from bench import BadInput, load_dataset
from bench.cli import main
from bench.datasets import download
from tests import files
from tests.helpers import plan_of


class Handler(BaseHTTPRequestHandler):
    """Like the archive, it sends a request for a file's number on to the file."""

    def do_HEAD(self):
        self.answer()

    def do_GET(self):
        body = self.answer()
        self.server.sent += len(body)
        self.wfile.write(body[: len(body) // 2] if self.server.hangs_up else body)

    def answer(self):
        name, headers = self.path.lstrip("/").partition("?")[0], {}
        status, body = (200, self.server.files[name]) if name in self.server.files else (404, b"")
        if name.isdigit():
            status, headers = 303, {"Location": "/file"}
        elif (
            wanted := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")
        ) and self.server.ranges:
            status, body = 206, body[int(wanted[1]) : int(wanted[2]) + 1]
            headers = {"Content-Range": f"bytes {wanted[1]}-{wanted[2]}/*"}
        self.send_response(status)
        for header in (headers | {"Content-Length": len(body)}).items():
            self.send_header(*header)
        self.end_headers()
        return body

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.sent, server.ranges, server.hangs_up = {}, 0, True, False
        server.handle_error = lambda *_: None
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def large(server, tmp_path):
    fields = np.random.default_rng(0).random((200, 51, 1024), np.float32)
    server.files["file"] = files.pdebench_1d(tmp_path / "large.hdf5", fields).read_bytes()
    return fields


def test_the_first_samples_cost_only_their_own_bytes(server, large):
    data = load_dataset(f"{server.url}/255674", 20, stride=4)
    np.testing.assert_array_equal(data.fields[:, :, 0], large[:20, :, ::4])
    # Each of two openings also reads the block at either end of the file.
    assert server.sent < large[:20].nbytes + 5 * 2**20 < large.nbytes / 4


def test_a_password_or_token_in_an_address_is_not_stored(server, large):
    address = f"{server.url.replace('//', '//me:secret@')}/file?token=secret"
    plan = plan_of(suite=None, files={"files": [address]})
    assert plan.experiments[0].settings.data["file"].source == "file file (PDEBench 1D)"
    assert "secret" not in plan.model_dump_json()


def test_an_address_that_cannot_be_read(server, large):
    server.files["page"] = b"<html>Log in first</html>"
    with pytest.raises(BadInput, match="page: is a web page"):
        load_dataset(f"{server.url}/page")
    with pytest.raises(BadInput, match="absent: cannot be fetched: Not Found"):
        load_dataset(f"{server.url}/absent")
    server.ranges = False
    with pytest.raises(BadInput, match="cannot send it in part"):
        load_dataset(f"{server.url}/file", 20)


@pytest.fixture
def fetch(server, tmp_path, monkeypatch):
    server.files["file"] = bytes(range(256)) * 10_000
    published = download.Published("7", hashlib.md5(server.files["file"]).hexdigest())
    monkeypatch.setattr(download, "published_files", lambda: {"Sod6.hdf5": published})
    return lambda name="Sod6": main(
        ["data", "download", name, "--archive", server.url, "--out", str(tmp_path)]
    )


def test_a_download_is_verified_and_not_repeated(fetch, server, tmp_path, capsys):
    assert fetch() == 0
    assert "100%" in capsys.readouterr().err
    assert (tmp_path / "Sod6.hdf5").read_bytes() == server.files["file"]
    server.sent = 0
    assert (fetch("Sod6.hdf5"), server.sent) == (0, 0)


@pytest.mark.parametrize(("fault", "message"), [("changed", "MD5"), ("cut", "cannot be fetched")])
def test_a_bad_download_leaves_nothing(fetch, server, tmp_path, capsys, fault, message):
    server.hangs_up = fault == "cut"
    server.files["file"] += b"!" * (fault == "changed")
    assert fetch() == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_download_never_replaces_another_file(fetch, tmp_path, capsys):
    (tmp_path / "Sod6.hdf5").write_text("the version of 2022")
    assert (fetch(), fetch("sod")) == (2, 2)
    assert (tmp_path / "Sod6.hdf5").read_text() == "the version of 2022"
    assert "the nearest is 'Sod6.hdf5'" in capsys.readouterr().err


def test_the_table_has_the_current_versions():
    table = download.published_files()
    assert table["1D_Advection_Sols_beta0.4.hdf5"] == ("255674", "d595bbfd2c659df995a93cd40d6ea568")
    assert table["1D_Burgers_Sols_Nu0.01.hdf5"] == ("281363", "e6d9a4f62baf9a29121a816b919e2770")
