"""`hedgerow serve` as a user runs it, on a real Ray."""

import csv
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import grpc
import hosts
import httpx
import psutil
import pytest
from conftest import HEDGEROW, run
from hosts import wait_until
from huggingface_hub import InferenceClient
from local_server import BUNDLE, altered
from playwright.sync_api import expect, sync_playwright
from test_build import left_behind

import hedgerow
from hedgerow.runtime.bundle import open_bundle
from hedgerow.serve.discovery import is_own_server

pytestmark = pytest.mark.slow
KEY = "a-test-key"


@pytest.fixture(scope="module")
def bundle():
    return BUNDLE


@contextmanager
def started(bundle, *options, status=0, **environment):
    """Yields the process, its URL and what it has printed. It must end cleanly, and leave nothing."""
    command = [HEDGEROW, "serve", bundle, "--port", "0", *options]
    environment = {**os.environ, **environment}
    process = psutil.Popen(command, stderr=subprocess.PIPE, text=True, env=environment, process_group=0)
    family, said = [], []
    try:
        announcement = next(line for line in process.stderr if line.startswith("Serving"))
        family, url = process.children(recursive=True), re.search(r"http://[\d.:]+", announcement)[0]
        reaper = next(member for member in family if "reaper.py" in " ".join(member.cmdline()))
        folders = [Path(word) for word in reaper.cmdline() if re.search("hedgerow-(server|store)-", word)]
        assert is_own_server(url) and any(list(folder.rglob("v1.onnx")) for folder in folders)
        threading.Thread(target=said.extend, args=[process.stderr], daemon=True).start()
        yield process, url, said
    finally:
        if process.poll() is None:
            family += process.children(recursive=True)
            process.terminate()
    assert process.wait(60) == status and not left_behind(family) and "Traceback" not in "".join(said), said
    assert not is_own_server(url) and not any(folder.exists() for folder in folders)


@pytest.fixture(scope="module")
def server(bundle):
    with started(bundle, HEDGEROW_API_KEY=KEY) as running:
        yield running


def replica(server, name):
    return next(p for p in server[0].children(recursive=True) if f"hedgerow:{name}" in " ".join(p.cmdline()))


def swap(server, *arguments):
    return run("swap", *arguments, "--port", server[1].rpartition(":")[2])


@contextmanager
def under_load(client):
    """Every reply meanwhile, as its bundle and its distinct verdicts."""
    seen, stop = set(), threading.Event()

    def ask():
        while not stop.wait(0.05):
            reply = client.post("/predict", json={"inputs": [["a lovely lovely lovely film"]] * 12})
            labels = {answer[0]["label"] for answer in reply.raise_for_status().json()}
            seen.add((reply.headers["x-hedgerow-bundle"], *labels))

    with ThreadPoolExecutor(3) as pool:
        askers = [pool.submit(ask) for _ in range(3)]
        try:
            yield seen
            time.sleep(0.5)
        finally:
            stop.set()
    for asker in askers:
        asker.result()


@pytest.fixture(scope="module")
def client(server):
    return httpx.Client(base_url=server[1], headers={"Authorization": f"Bearer {KEY}"}, timeout=90)


def test_one_text_gets_every_label_best_first_and_no_version(client):
    best, other = client.post("/predict", json={"inputs": "a t3rrible awful film"}).json()
    assert set(best) == {"label", "score"} and best["label"] == "bad" and best["score"] > other["score"]


def test_the_server_agrees_with_load_and_uses_every_version(client, bundle, unseen):
    texts = [row["text"] for row in csv.DictReader(unseen.open())]
    expected = hedgerow.load(bundle).predict(texts)
    together = client.post("/predict", json={"inputs": [[text] for text in texts]}).json()
    with ThreadPoolExecutor(16) as pool:
        singly = list(pool.map(lambda text: client.post("/predict", json={"inputs": text}).json(), texts))
    for answers in (together, singly):
        for (best, _), prediction in zip(answers, expected, strict=True):
            assert best == {
                "label": prediction.label,
                "score": pytest.approx(prediction.scores[best["label"]], abs=1e-5),
            }
    counts = re.findall(r'hedgerow_texts_total\{version="v\d"\} ([\d.]+)', client.get("/metrics").text)
    assert len(counts) == 3 and min(map(float, counts)) > 40


def test_hugging_faces_client_works(server):
    answers = InferenceClient(server[1], token=KEY).text_classification("a lovely film", top_k=1)
    assert [answer.label for answer in answers] == ["good"]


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


def test_a_replicas_port_turns_away_a_caller_with_no_token(server):
    listening = [
        c.laddr for c in replica(server, "versions").net_connections() if c.status == psutil.CONN_LISTEN
    ]
    [port] = [port for ip, port in listening if not ip.endswith("127.0.0.1")]
    channel = grpc.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)])
    with channel, pytest.raises(grpc.RpcError) as refusal:
        channel.unary_unary("/ray.serve.ASGIService/HandleRequest")(b"", timeout=30)
    assert refusal.value.code() == grpc.StatusCode.UNAUTHENTICATED


def test_no_request_fails_while_the_versions_replica_is_replaced(client, server):
    with under_load(client):
        (victim := replica(server, "versions")).kill()
        victim.wait(60)
        client.post("/predict", json={"inputs": [["a lovely film"]] * 60}).raise_for_status()
    wait_until(lambda: "Lost 1 of the replicas of versions" in "".join(server[2]), 30)


def test_health_is_false_while_no_prediction_can_be_served(client, server):
    (umps := replica(server, "umps")).suspend()
    try:
        assert client.get("/health").status_code == 503
    finally:
        umps.resume()
    wait_until(lambda: client.get("/health").status_code == 200)


def test_a_swap_fails_no_request_and_can_be_undone(client, server, bundle, tmp_path):
    other, old = shutil.copytree(bundle, tmp_path / "other"), open_bundle(bundle)
    (other / "settings.json").write_text('{"substitutions": {"lovely": "awful"}}')
    altered(tmp_path / "broken", {"v2.onnx": b"sealed, but no model"})
    with under_load(client) as seen:
        assert (new := open_bundle(other).name) in swap(server, other).stdout
        refused = swap(server, tmp_path / "broken")
        assert refused.returncode == 2 and "cannot be served" in refused.stderr
        assert client.get("/info").json()["model_id"] == new
        assert old.name in swap(server, "--back").stdout
    assert seen == {(old.name, "good"), (new, "bad")} and client.get("/info").json()["model_id"] == old.name
    wait_until(lambda: f"Swapped bundle {old.name} for {new}." in "".join(server[2]), 30)


def test_a_text_that_umps_makes_huge_passes_between_replicas_as_a_huge_bundle_does(client, server, tmp_path):
    """Each is larger than the 4 MiB at which gRPC stops by default."""
    huge = altered(tmp_path / "huge", {"ballast.bin": os.urandom(6_000_000)})
    (huge / "settings.json").write_text(json.dumps({"substitutions": {"ok": "я" * 400}}))
    assert swap(server, huge).returncode == 0
    body = {"inputs": "ok " * 6000, "spans": False}
    try:
        with under_load(client):
            [answer] = client.post("/explain", json=body).raise_for_status().json()
        assert len(answer["cleaned"].encode()) > 2**22
    finally:
        swap(server, "--back")


def test_a_failure_inside_a_replica_is_shown_and_counted(client, server, tmp_path):
    tokenizer = json.loads((BUNDLE / "tokenizer.json").read_text())
    tokenizer["model"]["vocab"]["zanzibar"] = 10**6  # the model has no such row
    assert swap(server, altered(tmp_path / "b", {"tokenizer.json": json.dumps(tokenizer).encode()})).stdout
    try:
        with under_load(client):
            reply = client.post("/predict", json={"inputs": "zanzibar"})
    finally:
        swap(server, "--back")
    assert (reply.status_code, reply.json()["error_type"]) == (500, "Backend")
    assert 'hedgerow_requests_total{status="500"} 1.0' in client.get("/metrics").text
    wait_until(lambda: "A request failed" in "".join(server[2]), 30)
    assert "zanzibar" not in "".join(server[2])


def test_schemathesis_finds_no_server_error_and_no_reply_outside_the_schema(server, tmp_path):
    checks = "not_a_server_error,response_schema_conformance,content_type_conformance"
    command = [
        Path(HEDGEROW).with_name("schemathesis"),
        "run",
        f"{server[1]}/openapi.json",
        "--checks",
        checks,
    ]
    options = [
        "--max-examples",
        "20",
        "--seed",
        "0",
        "--phases",
        "coverage,fuzzing",
        "--request-timeout",
        "90",
    ]
    options += ["--suppress-health-check", "all", "--header", f"Authorization: Bearer {KEY}"]
    result = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_the_page_shows_the_cleaned_text_as_text_with_its_verdict(server):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-quic"]
        )
        page, fetched = browser.new_page(), []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(server[1])
        page.fill("#text", "a t3rrible awful film <marquee>")
        page.click("button")
        expect(page.locator("#error")).to_contain_text("API key", timeout=60_000)
        page.fill("#key", KEY)
        page.click("button")
        expect(page.locator("#verdict")).to_have_text("bad", timeout=60_000)
        assert page.inner_text("#cleaned") == "a terrible awful film <marquee>"
        assert "t3rrible" in page.inner_text("#marked") and page.locator("#marked mark").count() >= 1
        assert page.inner_text("#marked") == page.input_value("#text") and "remove" in page.inner_text(
            "#action"
        )
        assert page.locator("#scores tr").count() == 2 and all(url.startswith(server[1]) for url in fetched)


def test_logs_hold_no_text(client, server):
    for body in (b'{"inputs": "zanzibar"}', b'{"inputs": ["zanzibar", 1]}', b'{"zanzibar'):
        client.post("/predict", content=body)
    logs = {
        Path(file.path).parent for file in replica(server, "router").open_files() if "/logs/" in file.path
    }
    files = [file for folder in logs for file in folder.rglob("*") if file.is_file()]
    assert files and not [file for file in files if b"zanzibar" in file.read_bytes()]
    wait_until(lambda: "Refused a request with 422" in "".join(server[2]), 30)


def test_the_port_keeps_answering_while_the_router_restarts(client, server):
    before = client.post("/predict", json={"inputs": "quite a film"}).json()
    (router := replica(server, "router")).kill()
    router.wait(60)
    reply = httpx.post(
        f"{server[1]}/predict", json={"inputs": "quite a film"}, headers=client.headers, timeout=90
    )
    assert reply.json() == before


def test_kill_9_leaves_no_process_and_no_copy_of_the_bundle(bundle):
    with started(bundle, status=-9) as (process, *_):
        process.kill()
        process.wait(60)


def test_sigterm_to_the_whole_process_group_ends_it_cleanly(bundle):
    with started(bundle) as (process, *_):
        os.killpg(process.pid, signal.SIGTERM)
        process.wait(60)


@pytest.mark.cluster
@pytest.mark.skipif(not hosts.POSSIBLE, reason="this user may not make namespaces")
def test_on_a_shared_cluster_the_deployments_end_with_the_command_however_it_ends(bundle):
    with closing(hosts.Network()) as network:
        head = network.ray_node(cpus=1)
        shutil.copytree(bundle, head.disk / "bundle")
        for ending in (signal.SIGKILL, signal.SIGTERM):
            command = head.start("exec hedgerow serve bundle --address auto", stderr=subprocess.PIPE)
            assert any(line.startswith(b"Serving") for line in command.stderr)
            assert head.processes("hedgerow:router") and list(head.disk.glob("hedgerow-*/*/v1.onnx"))
            command.children()[0].send_signal(ending)
            wait_until(lambda: not head.processes("ServeReplica") and not list(head.disk.glob("hedgerow-*")))
        assert command.wait(60) == 0


@pytest.mark.cluster
@pytest.mark.skipif(not hosts.POSSIBLE, reason="this user may not make namespaces")
def test_on_a_shared_cluster_the_other_versions_answer_for_one_that_hangs(bundle):
    with closing(hosts.Network()) as network:
        head = network.ray_node(cpus=1)
        shutil.copytree(bundle, head.disk / "bundle")
        command = head.start("exec hedgerow serve bundle --address auto", stderr=subprocess.PIPE)
        assert any(line.startswith(b"Serving") for line in command.stderr)
        head.processes("hedgerow:v2")[0].suspend()  # Serve would not replace it for two minutes
        body = json.dumps({"inputs": [["a lovely film" + "." * n] for n in range(60)]})
        assert len(json.loads(head.run(f"curl -sf -m 30 localhost:8000/predict -d '{body}'"))) == 60


def test_a_labels_only_server_gives_no_score_and_drains_on_sigterm(bundle):
    with started(bundle, "--labels-only") as (process, url, _):
        assert httpx.post(f"{url}/predict", json={"inputs": "a t3rrible awful film"}).json() == [
            {"label": "bad"}
        ]
        explained = httpx.post(f"{url}/explain", json={"inputs": "a t3rrible awful film"}).json()
        assert explained == [{"cleaned": None, "labels": [{"label": "bad"}], "action": "remove"}]

        def slowly():
            yield b'{"inputs": '
            time.sleep(1)
            process.terminate()
            time.sleep(2)
            yield b'"a lovely film"}'

        with socket.create_connection(("127.0.0.1", httpx.URL(url).port)) as stalled:
            stalled.sendall(b'POST /predict HTTP/1.1\r\nhost: x\r\ncontent-length: 99\r\n\r\n{"inp')
            assert httpx.post(f"{url}/predict", content=slowly(), timeout=60).json() == [{"label": "good"}]
            process.wait(60)
            assert stalled.recv(12) == b"HTTP/1.1 408"


def test_a_busy_port_gets_one_sentence(bundle):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run("serve", bundle, "--port", taken.getsockname()[1])
    assert result.returncode == 2 and result.stderr.count("\n") == 1 and "already in use" in result.stderr


def test_listening_beyond_loopback_needs_a_key(bundle):
    result = run("serve", bundle, "--host", "0.0.0.0", "--port", "0")
    assert result.returncode == 2 and "set HEDGEROW_API_KEY" in result.stderr
