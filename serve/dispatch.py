"""The inference pipeline with the deployments as its backend, run for each request a chunk at a time."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from hedgerow.metrics import Floats
from hedgerow.runtime.bundle import BundleInfo
from hedgerow.runtime.explaining import explain
from hedgerow.runtime.inference import Outcome, classify
from hedgerow.runtime.reading import Reading
from hedgerow.runtime.routing import Verdicts
from hedgerow.runtime.spans import Question, Span
from hedgerow.runtime.version import Job
from hedgerow.serve.admission import Admission, Ticket, characters
from hedgerow.serve.batching import Batcher, Throughput, Unavailable
from hedgerow.serve.counters import Counters
from hedgerow.serve.limits import LIMITS, Deadline, deadline
from hedgerow.serve.link import PAUSE, Link

# A chunk bounds the tokens that the router holds, and the time for which one request has its event loop.
CHUNK_CHARACTERS, CHUNK_SCORES, CHUNKS_AT_ONCE = 32_768, 4096, 3
SPAN_COST = 8  # times that of reading the text
LEAST_TOKENS = 2048  # in a full batch
SHORT = 1024  # characters, below which running the pipeline is much of a request's cost


def chunks(texts: Sequence[str], labels: int) -> Iterator[list[str]]:
    """Consecutive groups of texts, each with few enough characters to clean and scores to write."""
    chunk: list[str] = []
    size = 0
    for text in texts:
        if chunk and (size + characters(text) > CHUNK_CHARACTERS or len(chunk) * labels >= CHUNK_SCORES):
            yield chunk
            chunk, size = [], 0
        chunk.append(text)
        size += characters(text)
    yield chunk


async def _all[Result](futures: Sequence[asyncio.Future[Result]]) -> list[Result]:
    """Like `asyncio.gather`, but one failure cancels the rest."""
    try:
        return await asyncio.gather(*futures)
    finally:
        for future in futures:
            future.cancel()


async def _clean(
    link: Link, heavy: bool, bundle: str, texts: list[str]
) -> Sequence[tuple[Reading, int, float]]:
    return await link(bundle, heavy, texts)


async def _locate(link: Link, heavy: bool, bundle: str, questions: list[Question]) -> Sequence[list[Span]]:
    return await link(bundle, heavy, (), questions)


async def _score(
    version: int, link: Link, heavy: bool, bundle: str, windows: list[tuple[Any, Floats]]
) -> Sequence[Floats]:
    ids, noise = zip(*windows, strict=True)
    return await link(bundle, heavy, ids, np.array(noise), version)


def _rows(outcome: Outcome, rows: slice) -> Outcome:
    verdicts = Verdicts(*(column[rows] for column in vars(outcome.verdicts).values()))
    return Outcome(outcome.readings[rows], verdicts)


class Dispatcher:
    """Each deployment has two queues, for light and for heavy requests, and works on both at once."""

    def __init__(self, umps: Link, versions: Sequence[Link], counters: Counters) -> None:
        self.umps, self.versions, self.counters = umps, versions, counters
        self.links = list(dict.fromkeys([umps, *versions]))  # versions may share a deployment
        self.admission, self.suspects = Admission(umps.replicas), asyncio.Lock()

        def queues(send: Any, link: Link, least: int, total: Throughput | None = None) -> dict[bool, Batcher]:
            return {
                heavy: Batcher(partial(send, link, heavy), least, link.replicas, total if heavy else None)
                for heavy in (False, True)
            }

        light = LIMITS.max_light_characters
        self.cleaning, self.locating = queues(_clean, umps, light), queues(_locate, umps, light)
        self.scoring = [
            queues(partial(_score, n), link, LEAST_TOKENS, self.admission.scoring)
            for n, link in enumerate(versions)
        ]
        # Two at once keep every stage busy.
        self.merging = Batcher(self._together, light, lambda: 2 * umps.replicas(), most_work=light)

    async def answer[Result](
        self,
        info: BundleInfo,
        texts: Sequence[str],
        own: Deadline,
        render: Callable[[Outcome, int], Result],
        explained: bool = False,
    ) -> list[Result]:
        """What `render` makes of each chunk's outcome and first row, or a `Refusal` for lack of room."""
        with self.admission.admit(texts, own) as ticket:
            ticket.explained = explained
            if ticket.size <= SHORT and not explained:
                [outcome] = await self.merging.submit(info.name, [(info, texts)], [ticket.size])
                if outcome:
                    return [render(outcome, 0)]
            groups, results = list(chunks(texts, len(info.labels))), {}
            queue = zip(accumulate(map(len, groups), initial=0), groups, strict=False)

            async def work() -> None:
                for first, chunk in queue:
                    outcome, unknown_words = await self._classify(info, chunk, ticket)
                    self.counters.count(info, chunk, outcome, unknown_words)
                    results[first] = render(outcome, first)

            await _all([asyncio.create_task(work()) for _ in groups[:CHUNKS_AT_ONCE]])
            return [results[first] for first in sorted(results)]

    async def try_out(self, info: BundleInfo, texts: Sequence[str], seconds: float) -> None:
        """Raise unless these texts get all the way through in time, however full the queue is."""
        async with deadline(seconds) as own:
            await self._classify(info, texts, Ticket(sum(map(characters, texts)), own))

    async def warm(self, info: BundleInfo) -> None:
        """Load a bundle and try it, one deployment at a time so that the others go on answering."""
        for link in self.links:
            if link.up or link is self.umps:
                await link.warm(info.name)
        await self.try_out(info, [f"warm {number}" for number in range(32)], LIMITS.deadline_seconds)

    async def _together(
        self, _bundle: str, requests: list[tuple[BundleInfo, list[str]]]
    ) -> list[Outcome | None]:
        """Short requests share one run of the pipeline. If it fails or turns heavy, each must go alone."""
        info, texts = requests[0][0], [text for _, own in requests for text in own]
        try:
            async with deadline(LIMITS.deadline_seconds) as shared:
                ticket = Ticket(sum(map(characters, texts)), shared, may_turn_heavy=False)
                outcome, unknown_words = await self._attempt(info, texts, ticket)
        except Exception:
            return [None] * len(requests)
        self.counters.count(info, texts, outcome, unknown_words)
        ends = accumulate((len(own) for _, own in requests), initial=0)
        return [_rows(outcome, slice(*place)) for place in pairwise(ends)]

    async def _classify(self, info: BundleInfo, texts: Sequence[str], ticket: Ticket) -> tuple[Outcome, int]:
        try:
            return await self._attempt(info, texts, ticket)
        except Unavailable:
            pass
        # A replica died with these texts in hand. If they killed it they will again, so such chunks are
        # retried one at a time, and the one at fault fails alone.
        async with self.suspects:
            try:
                return await self._attempt(info, texts, ticket)
            except Unavailable:
                return await self._attempt(info, texts, ticket)

    async def _attempt(self, info: BundleInfo, texts: Sequence[str], ticket: Ticket) -> tuple[Outcome, int]:
        while True:
            live = [index for index in range(len(info.versions)) if self.versions[index].up]
            if live and self.umps.up:
                backend = ServedBackend(self, info.name, ticket)
                try:
                    outcome, unknown = await classify(backend, info, texts, live=live), backend.unknown_words
                    if ticket.explained:
                        outcome = replace(
                            outcome, spans=await explain(backend, info, texts, outcome, live[0])
                        )
                    return outcome, unknown
                except Unavailable as error:
                    ticket.size += backend.characters  # to be read again
                    if error.interrupted:
                        raise
            await asyncio.sleep(PAUSE)


class ServedBackend:
    """The pipeline's `Backend` for one chunk of one request. It keeps the request's ticket up to date."""

    def __init__(self, dispatcher: Dispatcher, bundle: str, ticket: Ticket) -> None:
        self.dispatcher, self.bundle, self.ticket = dispatcher, bundle, ticket
        self.characters = self.unknown_words = self.rounds = 0

    async def read(self, texts: Sequence[str]) -> list[Reading]:
        """Have UMPS clean and tokenise the texts."""
        costs = list(map(characters, texts))
        answers = await self.dispatcher.cleaning[self.ticket.heavy].submit(self.bundle, texts, costs)
        readings, unknown_words, seconds = zip(*answers, strict=True)
        if not self.characters:  # later calls read the variants that explain a text
            self.characters, self.unknown_words = sum(costs), sum(unknown_words)
            self.ticket.read += self.characters
        self.ticket.reading += sum(seconds)
        return list(readings)

    async def spans(self, questions: Sequence[Question]) -> list[list[Span]]:
        """Have UMPS find and read each one's spans."""
        costs = [SPAN_COST * characters(question.text) for question in questions]
        return await self.dispatcher.locating[self.ticket.heavy].submit(self.bundle, questions, costs)

    async def score(self, jobs: Mapping[int, Job]) -> dict[int, Floats]:
        """Have each version score its windows."""
        costs = {index: [len(ids) + 1 for ids in job.ids] for index, job in jobs.items()}
        tokens, ticket, first = sum(map(sum, costs.values())), self.ticket, not self.rounds
        self.rounds += 1
        if first:
            ticket.drawn += tokens
        else:
            ticket.close += tokens
        self.dispatcher.admission.weigh(ticket)
        calls = [
            self.dispatcher.scoring[index][ticket.heavy].submit(
                self.bundle, list(zip(job.ids, job.noise, strict=True)), costs[index]
            )
            for index, job in jobs.items()
        ]
        logits = await _all(calls)
        ticket.scored += tokens
        ticket.decided += first * tokens
        return dict(zip(jobs, map(np.array, logits), strict=True))
