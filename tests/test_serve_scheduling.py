"""One request must harm no other. These check what is done and in which order, and never how fast."""

import asyncio
import logging
import random
from contextlib import AsyncExitStack, ExitStack

import pytest
from local_server import local_server, until

from hedgerow.serve.admission import Admission
from hedgerow.serve.batching import MOST_WORK, Batcher, Throughput, Unavailable
from hedgerow.serve.limits import Refusal, deadline

pytestmark = pytest.mark.anyio
HEAVIEST = {"inputs": [["! " * 10_000]] * 99}


@pytest.fixture
def anyio_backend():
    return "asyncio"


def one_at_a_time(sent):
    lock = asyncio.Lock()

    async def send(bundle, items):
        sent.append(items)
        async with lock:
            await asyncio.sleep(0)
            return [(bundle, item) for item in items]

    return send


async def test_any_jobs_get_their_own_results_from_batches_of_bounded_work():
    rng, sent = random.Random(0), []
    batcher = Batcher(one_at_a_time(sent), 100)
    jobs = [(rng.choice("ab"), rng.choices([1, 30, 900, 50_000], k=rng.randrange(40))) for _ in range(60)]
    results = await asyncio.gather(*(batcher.submit(bundle, costs, costs) for bundle, costs in jobs))
    assert results == [[(bundle, cost) for cost in costs] for bundle, costs in jobs] and not batcher.unsent
    assert all(len(batch) == 1 or sum(batch) <= MOST_WORK for batch in sent)


async def test_the_other_versions_answer_for_one_that_is_down():
    async with local_server() as (client, interface):
        first, down, third = interface.dispatcher.versions
        down.up = False
        reply = await client.post(
            "/predict", json={"inputs": [["a lovely film" + "." * n] for n in range(40)]}
        )
    assert len(reply.json()) == 40 and first.batches and third.batches and not down.batches


async def test_a_small_job_overtakes_any_number_of_larger_ones():
    sent = []
    batcher = Batcher(one_at_a_time(sent), 100)
    large = [batcher.submit("a", ["large"] * 5, [MOST_WORK] * 5) for _ in range(50)]
    await asyncio.sleep(0)
    before = len(sent)
    await batcher.submit("a", ["small"], [1])
    assert sent.index(["small"]) <= before + 2 and not any(job.done() for job in large)
    await asyncio.gather(*large)


async def test_a_stream_of_small_jobs_starves_no_large_one():
    batcher = Batcher(one_at_a_time([]), 100)
    large = batcher.submit("a", range(5), [MOST_WORK] * 5)

    async def keep_asking():
        for _ in range(100):
            await batcher.submit("a", [0], [MOST_WORK])
        assert large.done()

    await asyncio.gather(*(keep_asking() for _ in range(8)))


def test_throughput_counts_only_busy_time_and_is_forgotten():
    now = [0.0]
    throughput = Throughput(lambda: now[0])
    for _ in range(10):
        with throughput.measuring(100), throughput.measuring(100):
            now[0] += 0.1
        with pytest.raises(Unavailable), throughput.measuring(100):
            now[0] += 0.3
            raise Unavailable(True)
        now[0] += 0.2
    assert throughput.rate() == pytest.approx(2000)
    now[0] += 60
    assert throughput.rate() is None


async def test_light_and_heavy_requests_are_counted_apart():
    admission = Admission()

    def flood(texts):
        for count in range(1000):
            try:
                stack.enter_context(admission.admit(texts, own))
            except Refusal as refusal:
                return count, refusal.status

    async with deadline(60) as own:
        for light, places in ((["a"], 512), (["a"] * 64, 64)):
            with ExitStack() as stack:
                assert flood(["a"] * 2048) == (128, 429) and flood(light) == (places, 429)


@pytest.mark.parametrize(
    "seconds, statuses",
    [
        ([30, 1, 2], [None, None, None]),
        ([70, 1], [413, None]),
        ([30, 31, 32, 1], [None, 429, 429, None]),
        ([9] * 6, [None] * 4 + [429] * 2),
    ],
)
@pytest.mark.parametrize("stage", ["cleaning", "scoring"])
async def test_what_cannot_finish_in_time_is_refused_largest_first(seconds, statuses, stage):
    """Each request has had a hundredth of its texts read, which shows what the rest will take."""
    admission, tickets = Admission(), []
    for _ in range(10):
        admission.scoring.add(1000, 1)

    async def ask(needed):
        async with AsyncExitStack() as stack:
            own = await stack.enter_async_context(deadline(60))
            tickets.append(ticket := stack.enter_context(admission.admit(["a" * 20_000] * 50, own)))
            if stage == "scoring":
                ticket.read, ticket.drawn = ticket.size // 100, needed * 10 + 1
            else:
                ticket.read, ticket.reading = ticket.size // 2, needed + 0.1
            await asyncio.sleep(0)
            admission.review()
            await asyncio.sleep(0.01)

    endings = await asyncio.gather(*map(ask, seconds), return_exceptions=True)
    assert [ending and ending.status for ending in endings] == statuses and not admission.heavy


@pytest.mark.slow
async def test_a_request_too_slow_for_the_measured_throughput_is_refused_with_little_done():
    async with local_server() as (client, interface):
        for version in interface.dispatcher.versions:
            version.before = lambda _, windows: asyncio.sleep(sum(map(len, windows)) / 3000)
        reply = await client.post("/predict", json=HEAVIEST)
        assert reply.status_code == 413 and "several requests" in reply.json()["error"]
        assert sum(map(len, interface.dispatcher.umps.batches)) < 10


@pytest.mark.parametrize("stage", ["umps", "versions"])
async def test_light_requests_pass_heavy_ones_whose_work_is_dropped_when_their_clients_leave(stage):
    async with local_server() as (client, interface):
        dispatcher, resume = interface.dispatcher, asyncio.Event()
        links = [dispatcher.umps] if stage == "umps" else dispatcher.versions
        for link in links:
            link.before = lambda heavy, _: resume.wait() if heavy else asyncio.sleep(0)
        heavy = [asyncio.create_task(client.post("/predict", json=HEAVIEST)) for _ in range(4)]
        await until(lambda: len(dispatcher.admission.heavy) == 4 and any(link.batches for link in links))
        assert (await client.post("/predict", json={"inputs": "a lovely film"})).status_code == 200
        assert (await client.get("/health")).status_code == 200 and not any(one.done() for one in heavy)

        for one in heavy:
            one.cancel()
        await until(lambda: not interface.under_way)
        sent = [len(link.batches) for link in links]
        resume.set()
        queues = [lanes[True] for lanes in (dispatcher.cleaning, *dispatcher.scoring)]
        await until(lambda: not any(queue.running for queue in queues))
        assert [len(link.batches) for link in links] == sent
        assert 'hedgerow_requests_total{status="499"} 4.0' in (await client.get("/metrics")).text


@pytest.mark.parametrize("text, reads", [("a film " * 140, 1), ("a!" * 490, 2)], ids=["words", "marks"])
async def test_short_requests_go_together_unless_that_makes_a_heavy_load(text, reads):
    async with local_server() as (_, interface), deadline(60) as own:
        dispatcher, texts = interface.dispatcher, [f"{text}{number}" for number in range(8)]
        calls = (
            dispatcher.answer(interface.served, [one], own, lambda got, _: got.readings) for one in texts
        )
        endings = [reading.cleaned[-1] for [[reading]] in await asyncio.gather(*calls)]
        assert endings == list("01234567") and dispatcher.umps.batches[0] == texts
        assert sum(map(len, dispatcher.umps.batches)) == 8 * reads


@pytest.mark.parametrize("error", [KeyError("zanzibar"), Unavailable(True)], ids=["raises", "crashes"])
@pytest.mark.slow
async def test_a_text_that_breaks_a_replica_fails_alone_and_is_counted_and_logged(error, caplog):
    async def choke(_, texts):
        await asyncio.sleep(0.1)
        if "zanzibar" in texts:
            raise error

    logging.getLogger("ray.serve").addHandler(caplog.handler)
    async with local_server() as (client, interface):
        (umps := interface.dispatcher.umps).before = choke
        texts = [*["a lovely film"] * 10, "zanzibar", "an awful film"]
        replies = await asyncio.gather(*(client.post("/predict", json={"inputs": text}) for text in texts))
        assert any("zanzibar" in batch and len(batch) > 1 for batch in umps.batches)
        assert [reply.status_code for reply in replies] == [200] * 10 + [500, 200]
        assert replies[10].json()["error_type"] == "Backend"
        assert 'hedgerow_requests_total{status="500"} 1.0' in (await client.get("/metrics")).text
    logging.getLogger("ray.serve").removeHandler(caplog.handler)
    assert type(error).__name__ in caplog.text and "zanzibar" not in caplog.text
