"""Requests, replies and connections."""

import asyncio
import json
import socket
from dataclasses import replace

import numpy as np
import pytest
from local_server import BUNDLE, altered, local_server, until
from prometheus_client.parser import text_string_to_metric_families
from scipy.special import softmax

import hedgerow
from hedgerow.serve import bodies, events, listener
from hedgerow.serve.limits import LIMITS

pytestmark = pytest.mark.anyio
HEAD = b"POST /explain HTTP/1.1\r\nhost: x\r\ncontent-length: %d\r\n\r\n"


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
async def server():
    async with local_server() as running:
        yield running


@pytest.fixture
def client(server):
    return server[0]


@pytest.fixture
def impatient(monkeypatch):
    for module in (bodies, listener):
        monkeypatch.setattr(module, "LIMITS", replace(LIMITS, stall_seconds=0.3, idle_seconds=0.3))


async def predict(client, inputs, **options):
    return (await client.post("/predict", json={"inputs": inputs, **options})).raise_for_status().json()


@pytest.mark.parametrize(
    "body, status, says",
    [
        (b'{"inputs": ["a", "b"]}', 422, '[["first text"]'),
        (b'{"inputs": []}', 422, '[["first text"]'),
        (b'{"inputs": [[1]]}', 422, '[["first text"]'),
        (b"[]", 422, '[["first text"]'),
        (b'{"inputs": "a", "raw_scores": "yes"}', 422, "raw_scores"),
        (b'{"inputs": "a", "truncation_direction": "\\ud800"}', 422, "truncation_direction"),
        (b'{"inputs": "a", "parameters": {"top_k": 0}}', 422, "top_k"),
        (b"{", 400, "not JSON"),
        (b"\xff", 400, "not JSON"),
        (b"[" * 100_000, 400, "not JSON"),
        (b'{"inputs": "' + b"a" * 20_001 + b'"}', 413, "truncate"),
        (b'{"inputs": [' + b'["a"],' * 2048 + b'["a"]]}', 413, "2048 texts"),
        (b" " * 2_000_001, 413, "2000000 bytes"),
    ],
    ids=lambda value: str(value)[:24],
)
async def test_a_bad_request_gets_a_clear_error(client, body, status, says):
    reply = await client.post("/predict", content=body)
    assert (reply.status_code, reply.json()["error_type"]) == (status, "Validation")
    assert says in reply.json()["error"]


async def test_each_kind_of_refusal_is_logged_once_a_minute_with_its_count(client, capfd, monkeypatch):
    monkeypatch.setattr(events.log_refusal, "kinds", {})
    for body in [b'{"zanzibar'] * 3 + [b'{"inputs": ["zanzibar", 1]}']:
        await client.post("/predict", content=body)
    monkeypatch.setattr(events, "QUIET_SECONDS", 0)
    await client.post("/predict", content=b"{")
    first, second, third = (line for line in capfd.readouterr().err.splitlines() if "Z Refused" in line)
    assert "400" in first and "422" in second and "(2 more" in third and "zanzibar" not in first + second


async def test_metrics_have_a_histogram_of_the_scores():
    async with local_server() as (client, _):
        answers = await predict(
            client, [["a terrible awful film"], ["awful stupid boring"], ["a lovely film"]]
        )
        page = (await client.get("/metrics")).text
    samples = [one for family in text_string_to_metric_families(page) for one in family.samples]
    found = {(one.name, *one.labels.values()): one.value for one in samples}
    assert (found["hedgerow_score_bucket", "bad", "0.5"], found["hedgerow_score_count", "bad"]) == (1, 3)
    total = sum(entry["score"] for answer in answers for entry in answer if entry["label"] == "bad")
    assert found["hedgerow_score_sum", "bad"] == pytest.approx(total)
    assert found["hedgerow_screen_share",] == 0 and found["hedgerow_actions_total", "remove"] == 2


async def test_odd_texts_are_answered(client):
    reply = await client.post("/explain", content=rb'{"inputs": [[""], ["\u0000"], ["\ud800"]]}')
    assert len(reply.json()) == 3


async def test_raw_scores_are_the_logits(client):
    scores, logits = [
        [entry["score"] for entry in await predict(client, "a lovely film", raw_scores=raw)]
        for raw in (False, True)
    ]
    assert logits != scores and softmax(np.array(logits)) == pytest.approx(scores, abs=1e-6)


async def test_truncation_keeps_the_end_that_was_asked_for(client):
    start, end = "awful " * 4000, "lovely " * 4000
    assert await predict(client, start + end, truncate=True) == await predict(client, start[:20_000])
    left = await predict(client, start + end, truncate=True, truncation_direction="Left")
    assert left == await predict(client, end[-20_000:]) and left[0]["label"] == "good"


async def test_info_has_all_that_text_embeddings_inference_requires(client):
    info = (await client.get("/info")).json()
    required = """model_id served_model_name model_dtype model_type max_concurrent_requests max_input_length
        max_batch_tokens max_client_batch_size auto_truncate tokenization_workers version"""
    assert set(required.split()) <= set(info) and info["problem_type"] == "single_label_classification"
    assert info["model_type"]["classifier"]["id2label"] == {"0": "bad", "1": "good"}


async def test_head_is_get_without_the_body(client):
    reply = await client.head("/health")
    assert (reply.status_code, reply.content) == (200, b"")
    assert (await client.get("/nothing")).status_code == 404
    assert (await client.head("/predict")).status_code == 405


async def test_a_text_gets_the_same_answer_alone_in_any_batch_and_from_load(client):
    rng, words = np.random.default_rng(0), "the plot was aw3ful lovely boring superb and quite 😂 !".split()
    texts = [" ".join(rng.choice(words, size)) for size in rng.choice([1, 3, 8, 40, 2500], 40)]
    expected = hedgerow.load(BUNDLE).predict(texts)
    assert len({prediction.version for prediction in expected}) == 3
    backwards = (await predict(client, [[text] for text in reversed(texts)]))[::-1]
    for answers in (backwards, await asyncio.gather(*(predict(client, text) for text in texts))):
        for answer, prediction in zip(answers, expected, strict=True):
            scores = {entry["label"]: entry["score"] for entry in answer}
            assert answer[0]["label"] == prediction.label
            assert scores == pytest.approx(prediction.scores, abs=1e-5)


@pytest.mark.parametrize(
    "thresholds, holding",
    [((1e-6, 1e-6), ["good", "bad"]), ((1e-6, 1 - 1e-6), ["bad"]), ((1 - 1e-6, 1 - 1e-6), [])],
)
async def test_a_multi_label_bundle_says_which_labels_hold(thresholds, holding, tmp_path):
    thresholds = dict(zip(("bad", "good"), thresholds, strict=True))
    folder = altered(tmp_path / "several", multi_label=True, thresholds=thresholds)
    async with local_server(folder) as (client, _):
        answer = await predict(client, "a lovely film")
        assert [(entry["label"], entry["predicted"]) for entry in answer[: len(holding)]] == [
            (label, True) for label in holding
        ]
        assert len(answer) == 2 and all(entry["predicted"] is False for entry in answer[len(holding) :])
        logits = np.array(
            [entry["score"] for entry in await predict(client, "a lovely film", raw_scores=True)]
        )
        assert [entry["score"] for entry in answer] == pytest.approx(1 / (1 + np.exp(-logits)), abs=1e-6)
        assert (await client.get("/info")).json()["problem_type"] == "multi_label_classification"
        counted = f'hedgerow_verdicts_total{{label="bad"}} {2.0 * ("bad" in holding)}'
        assert counted in (await client.get("/metrics")).text
        assert '"predicted"' in (await client.get("/docs")).text
    async with local_server(folder, labels_only=True) as (client, _):
        answer = await predict(client, "a lovely film", raw_scores=True)
        assert answer == [{"label": label, "predicted": True} for label in sorted(holding)]


async def connect(client):
    return await asyncio.open_connection(client.base_url.host, client.base_url.port)


@pytest.mark.parametrize(
    "sent, reply",
    [
        (b"", b""),
        (b"POST /predict HTTP/1.1\r\nhos", b""),
        (HEAD % 99 + b'{"inp', b"HTTP/1.1 408"),
        (b"GET /health HTTP/1.1\r\nhost: x\r\n\r\n", b"HTTP/1.1 200"),
        (b"\x16\x03\x01", b"HTTP/1.1 400"),
    ],
    ids=["silent", "in the headers", "in the body", "idle", "not HTTP"],
)
@pytest.mark.slow
async def test_a_connection_that_stalls_is_closed(client, impatient, sent, reply):
    reader, writer = await connect(client)
    writer.write(sent)
    received = await asyncio.wait_for(reader.read(), 60)
    assert received[:12] == reply and (not reply or json.loads(received.partition(b"\r\n\r\n")[2]))
    writer.close()


@pytest.mark.parametrize(
    "start, drip",
    [(b"GET / HTTP/1.1\r\nx: ", b"a"), (HEAD % 10**9, b"a"), (b"", b"\r\n")],
    ids=["headers", "a refused body", "blank lines"],
)
@pytest.mark.slow
async def test_dripping_bytes_keeps_no_connection_open(client, impatient, start, drip):
    _, writer = await connect(client)
    writer.write(start)
    with pytest.raises(ConnectionError):
        for _ in range(1000):
            writer.write(drip)
            await asyncio.sleep(0.05)
            await writer.drain()


async def test_endless_headers_are_refused(client):
    reader, writer = await connect(client)
    for piece in (b"GET / HTTP/1.1\r\nx: ", b"a" * (LIMITS.max_header_bytes + 1)):
        writer.write(piece)
        await asyncio.sleep(0.2)
    assert (await reader.read(12)) == b"HTTP/1.1 431"
    writer.close()


@pytest.mark.slow
async def test_a_client_that_reads_no_reply_is_dropped(client, impatient):
    loop = asyncio.get_running_loop()
    with socket.socket() as deaf:
        deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        deaf.setblocking(False)
        await loop.sock_connect(deaf, (client.base_url.host, client.base_url.port))
        with pytest.raises(ConnectionError):
            async with asyncio.timeout(60):
                while True:
                    await loop.sock_sendall(deaf, b"GET /openapi.json HTTP/1.1\r\nhost: x\r\n\r\n" * 100)
                    await asyncio.sleep(0.01)


async def test_large_bodies_cannot_fill_the_memory_or_keep_small_ones_out(server, monkeypatch):
    client, interface = server
    monkeypatch.setattr(bodies, "LIMITS", replace(LIMITS, max_queued_bytes=200_000))
    _, writer = await connect(client)
    writer.write(HEAD % 999_999 + b" " * 200_000)
    await until(lambda: interface.bodies.held == 200_000)
    refused = await client.post("/predict", content=b'{"inputs": "a"}'.ljust(100_000))
    assert (refused.status_code, refused.json()["error_type"]) == (429, "Overloaded")
    assert await predict(client, "a lovely film")
    writer.close()
    await until(lambda: interface.bodies.held == 0)


async def test_a_server_that_stops_refuses_a_half_sent_body_in_json(server):
    client, interface = server
    reader, writer = await connect(client)
    writer.write(HEAD % 99 + b"{")
    await until(lambda: interface.under_way)
    interface.refuse_the_rest()
    assert (await reader.readuntil(b'"Unhealthy"}')).startswith(b"HTTP/1.1 503")
    writer.close()
