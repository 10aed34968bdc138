"""Which requests are taken on: light ones up to a count, and heavy ones while they can all finish in time."""

import asyncio
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from hedgerow.serve.batching import Throughput
from hedgerow.serve.limits import LIMITS, Deadline, Refusal, overloaded

TEXT_COST = 16  # even an empty text takes as long as this many characters
LIGHT_TOKENS = 4096  # punctuation and rare scripts can make a short request heavy
REVIEW, LEAST_MEASURED = 0.1, 0.5  # seconds between estimates, and of cleaning to base one on
# A request is planned to fit this share of its time, so that a slower spell later does not cost it its work.
PLANNED = 0.75


def characters(text: str) -> int:
    """The work of cleaning a text."""
    return len(text) + TEXT_COST


@dataclass(eq=False)
class Ticket:
    """One request's work: how much there is, and how much is done."""

    size: int  # characters
    deadline: Deadline
    heavy: bool = False
    may_turn_heavy: bool = True
    explained: bool = False  # whether it wants each text's spans
    read: int = 0  # characters
    reading: float = 0.0  # the seconds that those took
    # Tokens: sent to the drawn versions, answered by those, sent on as close calls, and answered by any.
    drawn: int = 0
    decided: int = 0
    close: int = 0
    scored: int = 0

    def unread(self) -> float:
        """The seconds of cleaning still to do. Some texts take a hundred times as long as others."""
        return self.reading * (self.size - self.read) / self.read if self.reading > LEAST_MEASURED else 0

    def unscored(self) -> float:
        """The tokens still to score, if the rest of the request is like the part that has been seen."""
        passes = 1 + self.close / max(self.decided, 1)
        return max(0, self.drawn * passes * self.size / max(self.read, 1) - self.scored)


class Admission:
    """Light and heavy requests are counted apart, so that heavy ones never take a light one's place."""

    def __init__(self, cleaners: Callable[[], int] = lambda: 1) -> None:
        self.cleaners = cleaners  # how many UMPS replicas there are
        self.scoring = Throughput()  # of heavy requests' tokens, on all versions together
        self.heavy: list[Ticket] = []
        self.light_requests = self.light_texts = 0
        self.reviewing: asyncio.TimerHandle | None = None

    @contextmanager
    def admit(self, texts: Sequence[str], deadline: Deadline) -> Iterator[Ticket]:
        """Hold a place for these texts, or raise a `Refusal`. A heavy request's deadline may yet be cut."""
        ticket = Ticket(sum(map(characters, texts)), deadline)
        light = ticket.size <= LIMITS.max_light_characters
        self.light_requests += light
        self.light_texts += light * len(texts)
        try:
            if not light:
                self._make_heavy(ticket)
            elif (
                self.light_requests > LIMITS.max_concurrent_requests
                or self.light_texts > LIMITS.max_queued_texts
            ):
                raise overloaded()
            yield ticket
        finally:
            self.light_requests -= light
            self.light_texts -= light * len(texts)
            if ticket in self.heavy:
                self.heavy.remove(ticket)

    def weigh(self, ticket: Ticket) -> None:
        """Look again at a request whose tokens have just been counted. It may get a `Refusal`."""
        if not ticket.heavy and max(ticket.drawn, ticket.close * ticket.explained) > LIGHT_TOKENS:
            self._make_heavy(ticket)

    def _make_heavy(self, ticket: Ticket) -> None:
        if len(self.heavy) >= LIMITS.max_heavy_requests or not ticket.may_turn_heavy:
            raise overloaded()
        ticket.heavy = True
        self.heavy.append(ticket)
        self.reviewing = self.reviewing or asyncio.get_running_loop().call_later(REVIEW, self._keep_reviewing)

    def _keep_reviewing(self) -> None:
        self.reviewing = (
            asyncio.get_running_loop().call_later(REVIEW, self._keep_reviewing) if self.heavy else None
        )
        self.review()

    def review(self) -> None:
        """Refuse the requests with the most work left, until all the others will finish in time."""
        cleaners, scoring = self.cleaners(), self.scoring.rate() or math.inf
        # The two stages overlap, so the slower one sets the pace.
        needs = {one: max(one.unread() / cleaners, one.unscored() / scoring) for one in self.heavy}
        allowed = PLANNED * LIMITS.deadline_seconds
        has = {one: min(one.deadline.left(), allowed) for one in needs}
        for ticket in [one for one in needs if needs[one] > has[one]]:
            seconds = needs.pop(ticket)
            message = f"this request needs {seconds:.0f} seconds of work, which may miss its deadline"
            too_large = Refusal(413, f"{message}: send its texts in several requests")
            self._shed(ticket, too_large if seconds > allowed else overloaded("the server is too busy"))
        order = sorted(needs, key=needs.__getitem__)
        while order:
            work = np.array([needs[one] for one in order])
            # They take turns, so each waits for all of a smaller one, and for its own worth of a larger.
            finish = work.cumsum() + work * np.arange(len(order))[::-1]
            if (finish <= [has[one] for one in order]).all():
                return
            self._shed(order.pop(), overloaded("the server has too much work to finish this in time"))

    def _shed(self, ticket: Ticket, refusal: Refusal) -> None:
        self.heavy.remove(ticket)
        ticket.deadline.cut(refusal)
