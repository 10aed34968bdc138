"""What `/metrics` shows."""

from collections.abc import Mapping, Sequence
from types import SimpleNamespace

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, generate_latest

from hedgerow.runtime.bundle import BundleInfo
from hedgerow.runtime.inference import Outcome


class Counters:
    """One router's counts."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()

        def counter(name: str, purpose: str, *dimensions: str) -> Counter:
            return Counter(f"hedgerow_{name}", purpose, dimensions, registry=self.registry)

        self.requests = counter("requests", "Prediction requests, by status", "status")
        self.seconds = Histogram("hedgerow_request_seconds", "Time to answer", registry=self.registry)
        self.texts = counter("texts", "Texts, by the version drawn or the screen", "version")
        self.verdicts = counter("verdicts", "Texts, by each label that holds", "label")
        self.close_calls = counter("close_calls", "Texts that every version scored")
        self.changed = counter("umps_changed", "Texts that UMPS changed")
        self.unknown = counter("unknown_words", "Words that stayed unknown after UMPS")

    def count(self, info: BundleInfo, texts: Sequence[str], outcome: Outcome, unknown_words: int) -> None:
        """Add texts that have been classified."""
        verdicts, names = outcome.verdicts, info.deciders
        for counter, own, counts in (
            (self.texts, names, np.bincount(verdicts.versions % len(names), minlength=len(names))),
            (self.verdicts, info.labels, verdicts.holds.sum(0)),
        ):
            for name, count in zip(own, counts.tolist(), strict=True):
                counter.labels(name).inc(count)
        self.close_calls.inc(int(verdicts.close.sum()))
        self.changed.inc(sum(text != one.cleaned for text, one in zip(texts, outcome.readings, strict=True)))
        self.unknown.inc(unknown_words)


def metrics_page(routers: Mapping[str, Sequence[Metric]]) -> bytes:
    """Each of several routers gets series of its own, so that a restart resets only those."""
    merged: dict[str, Metric] = {}
    for router, metrics in routers.items():
        whose = {"router": router} if len(routers) > 1 else {}
        for metric in metrics:
            family = merged.setdefault(metric.name, Metric(metric.name, metric.documentation, metric.type))
            family.samples += [sample._replace(labels=sample.labels | whose) for sample in metric.samples]
    return generate_latest(SimpleNamespace(collect=merged.values))
