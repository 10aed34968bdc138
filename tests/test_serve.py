import csv
import os
import re
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest
from conftest import HEDGEROW, run
from huggingface_hub import InferenceClient
from test_build import left_behind

import hedgerow

KEY = "a-test-key"


@pytest.fixture(scope="module")
def server(bundle):
    command, environment = [HEDGEROW, "serve", bundle, "--port", "0"], {**os.environ, "HEDGEROW_API_KEY": KEY}
    process = psutil.Popen(command, stderr=subprocess.PIPE, text=True, env=environment)
    try:
        announcement = next(line for line in process.stderr if line.startswith("Serving"))
        yield process, re.search(r"http://[\d.:]+", announcement)[0]
    finally:
        family = process.children(recursive=True)
        process.terminate()
        assert process.wait(60) == 0 and not left_behind(family)


@pytest.fixture(scope="module")
def client(server):
    return httpx.Client(base_url=server[1], headers={"Authorization": f"Bearer {KEY}"}, timeout=90)


def test_one_text_gets_every_label_best_first_and_no_version(client):
    best, other = client.post("/predict", json={"inputs": "a t3rrible film"}).json()
    assert set(best) == {"label", "score"} and best["label"] == "bad" and best["score"] > other["score"]


def test_the_server_agrees_with_load_and_uses_every_version(client, bundle, unseen):
    texts = [row["text"] for row in csv.DictReader(unseen.open())]
    expected = [prediction.label for prediction in hedgerow.load(bundle).predict(texts)]
    together = client.post("/predict", json={"inputs": [[text] for text in texts]}).json()
    with ThreadPoolExecutor(16) as pool:
        singly = list(pool.map(lambda text: client.post("/predict", json={"inputs": text}).json(), texts))
    for answers in (together, singly):
        assert (
            sum(answer[0]["label"] == label for answer, label in zip(answers, expected, strict=True)) >= 119
        )
    counts = re.findall(r'hedgerow_texts_total\{version="v\d"\} ([\d.]+)', client.get("/metrics").text)
    assert len(counts) == 3 and min(map(float, counts)) > 40


def test_hugging_faces_client_works(server):
    answers = InferenceClient(server[1], token=KEY).text_classification("a lovely film", top_k=1)
    assert [answer.label for answer in answers] == ["good"]


@pytest.mark.parametrize(
    "body, status",
    [
        (b'{"inputs": ["a", "b"]}', 422),
        (b'{"inputs": []}', 422),
        (b'{"inputs": [[1]]}', 422),
        (b"[]", 422),
        (b"{", 400),
        (b"\xff", 400),
        (b"[" * 100_000, 400),
        (b'{"inputs": "' + b"a" * 20_001 + b'"}', 413),
        (b'{"inputs": [' + b'["a"],' * 2048 + b'["a"]]}', 413),
        (b" " * 2_000_001, 413),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_request_gets_a_clear_error(client, body, status):
    reply = client.post("/predict", content=body)
    assert reply.status_code == status and set(reply.json()) == {"error", "error_type"}
    assert status != 422 or '[["first text"]' in reply.json()["error"]


def test_odd_texts_are_answered(client):
    assert len(client.post("/predict", content=rb'{"inputs": [[""], ["\u0000"], ["\ud800"]]}').json()) == 3


def test_the_other_paths(client, server):
    assert client.get("/info").json()["model_type"]["classifier"]["id2label"] == {"0": "bad", "1": "good"}
    assert client.get("/nothing").status_code == 404 and client.get("/predict").status_code == 405
    assert httpx.get(f"{server[1]}/health").status_code == 200
    assert "/predict" in (page := httpx.get(f"{server[1]}/docs").text) and "http" not in page.replace(
        "HTTP", ""
    )
    assert httpx.post(f"{server[1]}/predict", json={"inputs": "a"}).status_code == 401


def test_only_serves_token_guarded_replica_ports_leave_loopback(server):
    for process in [server[0], *server[0].children(recursive=True)]:
        addresses = [c.laddr.ip for c in process.net_connections() if c.status == psutil.CONN_LISTEN]
        exposed = [ip for ip in addresses if not ip.endswith("127.0.0.1") and ip != "::1"]
        assert len(exposed) <= ("ServeReplica" in " ".join(process.cmdline())), process.cmdline()


def test_a_running_server_can_be_audited(server, unseen, tmp_path, monkeypatch):
    with pytest.raises(hedgerow.UserError, match="set HEDGEROW_API_KEY"):
        hedgerow.audit(server[1], unseen, tmp_path / "out")
    monkeypatch.setenv("HEDGEROW_API_KEY", KEY)
    report = hedgerow.audit(f"{server[1]}/predict", unseen, tmp_path / "out", attacks="sea", examples=4)
    assert report["clean_accuracy"] == 1 and report["attacks"]["sea"]["errors"] == 0
    assert report["attacks"]["sea"]["evasions_by_attacker"]["noise_off"] == "not run"


def test_no_request_fails_when_a_replica_dies(client, server):
    next(p for p in server[0].children(recursive=True) if "hedgerow:v2" in " ".join(p.cmdline())).kill()
    assert (
        len(client.post("/predict", json={"inputs": [["a lovely film"]] * 30}).raise_for_status().json())
        == 30
    )


def test_a_busy_port_gets_one_sentence(bundle):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run("serve", bundle, "--port", taken.getsockname()[1])
    assert result.returncode == 2 and result.stderr.count("\n") == 1 and "already in use" in result.stderr


def test_listening_beyond_loopback_needs_a_key(bundle):
    result = run("serve", bundle, "--host", "0.0.0.0", "--port", "0")
    assert result.returncode == 2 and "set HEDGEROW_API_KEY" in result.stderr
