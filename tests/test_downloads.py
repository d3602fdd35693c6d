import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import huggingface_hub.constants
import numpy as np
import pytest

import fewvox
from fewvox import progress
from fewvox.downloads import HubFile, Part

DATA = np.random.default_rng(0).bytes(5000)
PART = Part(1000, 4000, hashlib.sha256(DATA[1000:4000]).hexdigest())
FILE = HubFile("someone/encoder", "abc123")


@pytest.fixture
def hub(monkeypatch):
    """A server that answers each request as the next of `plan` says, and notes what was asked."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            start, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            server.asked.append((self.path, start))
            status, most, data = server.plan.pop(0)
            self.send_response(status)
            self.send_header("Content-Length", str(last + 1 - start))
            self.end_headers()
            self.wfile.write(data[start : last + 1][:most])

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.plan = [], []
        template = f"http://127.0.0.1:{server.server_port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
        monkeypatch.setattr(huggingface_hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_broken_download_fails_in_one_line_and_then_resumes(hub, tmp_path):
    hub.plan, reports = [(206, 700, DATA), (503, 0, DATA), (206, None, DATA)], []
    with pytest.raises(fewvox.SetupError, match=r"^The encoder could not be downloaded .*`encoder=`.*$"):
        FILE.download(PART, tmp_path / "part", 0, 3000)
    assert not (tmp_path / "part").exists()
    with progress.watch(lambda stage, done, total: reports.append(done / total)):
        FILE.download(PART, tmp_path / "part", 0, 3000)
    assert (tmp_path / "part").read_bytes() == DATA[1000:4000]
    assert hub.asked == [("/someone/encoder/resolve/abc123/model.safetensors", at) for at in (1000, 1700, 1700)]
    assert reports[-1] == 1


@pytest.mark.parametrize(
    ("answer", "complaint"),
    [((206, None, DATA[::-1]), "checksum"), ((200, None, DATA), "parts of files"), ((206, 0, DATA), "closed")],
)
def test_a_wrong_answer_is_never_kept(hub, tmp_path, answer, complaint):
    hub.plan = [answer, (206, None, DATA)]
    with pytest.raises(fewvox.SetupError, match=complaint):
        FILE.download(PART, tmp_path / "part", 0, 3000)
    FILE.download(PART, tmp_path / "part", 0, 3000)
    assert (tmp_path / "part").read_bytes() == DATA[1000:4000]


def test_offline_nothing_is_asked(hub, tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(fewvox.SetupError, match="compact"):
        FILE.download(PART, tmp_path / "part", 0, 3000)
    assert not hub.asked
