"""What `/metrics` shows."""

from collections.abc import Sequence

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest

from hedgerow.runtime.routing import Verdicts


class Counters:
    def __init__(self, labels: Sequence[str], versions: Sequence[str]) -> None:
        self.registry = CollectorRegistry()

        def counter(name: str, purpose: str, *dimensions: str) -> Counter:
            return Counter(f"hedgerow_{name}", purpose, dimensions, registry=self.registry)

        self.requests = counter("requests", "Prediction requests, by status", "status")
        self.seconds = Histogram("hedgerow_request_seconds", "Time to answer", registry=self.registry)
        texts, verdicts = (
            counter("texts", "Texts, by the version drawn", "version"),
            counter("verdicts", "Texts, by verdict", "label"),
        )
        self.by_version, self.by_label = list(map(texts.labels, versions)), list(map(verdicts.labels, labels))
        self.close_calls = counter("close_calls", "Texts that every version scored")
        self.changed = counter("umps_changed", "Texts that UMPS changed")
        self.unknown = counter("unknown_words", "Words that stayed unknown after UMPS")

    def count(self, verdicts: Verdicts, changed: int, unknown: int) -> None:
        for counters, values in ((self.by_version, verdicts.versions), (self.by_label, verdicts.classes)):
            for value, count in zip(*np.unique(values, return_counts=True), strict=True):
                counters[value].inc(int(count))
        self.close_calls.inc(int(verdicts.close.sum()))
        self.changed.inc(changed)
        self.unknown.inc(unknown)

    def page(self) -> bytes:
        return generate_latest(self.registry)
