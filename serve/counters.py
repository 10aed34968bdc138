"""What `/metrics` shows."""

from collections.abc import Iterator, Mapping, Sequence
from types import SimpleNamespace

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily

from hedgerow.decision import ACTIONS
from hedgerow.metrics import Floats, Ints
from hedgerow.runtime.bundle import BundleInfo
from hedgerow.runtime.inference import Outcome
from hedgerow.runtime.routing import SCREEN

BUCKETS = (0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


class Counters:
    """One router's counts. Without `scores` there is no histogram, from which a client could read them."""

    def __init__(self, scores: bool = True) -> None:
        self.registry, self.with_scores = CollectorRegistry(), scores
        self.bins: dict[str, Ints] = {}  # by label, how many scores fell into each of the `BUCKETS`
        self.sums: dict[str, float] = {}
        self.screened = self.total = 0

        def counter(name: str, purpose: str, *dimensions: str) -> Counter:
            return Counter(f"hedgerow_{name}", purpose, dimensions, registry=self.registry)

        self.requests = counter("requests", "Prediction requests, by status", "status")
        self.seconds = Histogram("hedgerow_request_seconds", "Time to answer", registry=self.registry)
        self.texts = counter("texts", "Texts, by the version drawn or the screen", "version")
        self.verdicts = counter("verdicts", "Texts, by each label that holds", "label")
        self.close_calls = counter("close_calls", "Texts that got a second opinion")
        self.actions = counter("actions", "Texts, by what is to be done with them", "action")
        self.changed = counter("umps_changed", "Texts that UMPS changed")
        self.unknown = counter("unknown_words", "Words that stayed unknown after UMPS")
        self.registry.register(self)

    def collect(self) -> Iterator[Metric]:
        """What is counted in arrays, since observing each score would cost more than screening its text."""
        share = self.screened / max(1, self.total)
        yield GaugeMetricFamily("hedgerow_screen_share", "Of all texts, those that the screen decided", share)
        histogram = HistogramMetricFamily(
            "hedgerow_score", "Each text's score for each label", labels=["label"]
        )
        for label, counts in self.bins.items():
            buckets = zip([*map(str, BUCKETS), "+Inf"], counts.cumsum().tolist(), strict=True)
            histogram.add_metric([label], list(buckets), self.sums[label])
        yield histogram

    def _observe(self, labels: Sequence[str], scores: Floats) -> None:
        places = np.searchsorted(BUCKETS, scores.T)
        for label, own, total in zip(labels, places, scores.sum(0).tolist(), strict=True):
            self.bins[label] = self.bins.get(label, 0) + np.bincount(own, minlength=len(BUCKETS) + 1)
            self.sums[label] = self.sums.get(label, 0) + total

    def count(self, info: BundleInfo, texts: Sequence[str], outcome: Outcome, unknown_words: int) -> None:
        """Add texts that have been classified."""
        verdicts, names = outcome.verdicts, info.deciders
        rule, deciders = info.routing.rule, np.bincount(verdicts.versions % len(names), minlength=len(names))
        actions = np.bincount(rule.actions(verdicts.scores, verdicts.holds), minlength=len(ACTIONS))
        self.screened, self.total = self.screened + int(deciders[SCREEN]), self.total + len(texts)
        if self.with_scores:
            self._observe(info.labels, verdicts.scores)
        for counter, own, counts in (
            (self.texts, names, deciders),
            (self.verdicts, info.labels, verdicts.holds.sum(0)),
            *[(self.actions, ACTIONS, actions)] * bool(rule.flagged),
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
