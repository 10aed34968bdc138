"""From what the user names to a target: something that labels texts, here or on the audit's workers."""

import hashlib
import ipaddress
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import httpx
import numpy as np

from hedgerow.attacks.endpoint import Endpoint
from hedgerow.attacks.hub import hub_classifier
from hedgerow.attacks.targets import BlackBox, Scorer, as_scores
from hedgerow.config import API_KEY, require
from hedgerow.data.labelled import Labelled
from hedgerow.decision import DecisionRule
from hedgerow.errors import UserError, first_line
from hedgerow.metrics import Bools, Floats
from hedgerow.runtime.bundle import Bundle, find_bundle, open_bundle
from hedgerow.runtime.classifier import Classifier
from hedgerow.runtime.hub import is_repository
from hedgerow.serve.discovery import is_own_server
from hedgerow.umps.characters import valid_unicode

TargetLike = str | Path | Scorer | Bundle | Classifier
KEY_VARIABLES = ("HEDGEROW_TARGET_KEY", "HEDGEROW_COMPARE_KEY")  # for the first target and the second


@dataclass(frozen=True)
class Target:
    """A bundle, or a black box."""

    name: str
    labels: tuple[str, ...]
    rule: DecisionRule
    model: BlackBox | Bundle = field(repr=False)
    address: str | None = None  # where a black box was found, unless it is a function
    follows_file: bool = False  # it does not say whether a text can have several labels
    local: bool = False  # it can be reached only from this machine

    @property
    def shipped(self) -> BlackBox | Mapping[str, bytes]:
        """What travels to the audit's workers."""
        return self.model.contents() if isinstance(self.model, Bundle) else self.model

    @cached_property
    def identity(self) -> str:
        """An interrupted audit resumes only on the same target."""
        if isinstance(self.model, Bundle):
            return self.model.name
        from ray import cloudpickle

        try:
            own = cloudpickle.dumps(self.model.scorer) if self.address is None else os.fsencode(self.address)
        except Exception as error:
            cause = f"{self.name} cannot be sent to Ray's workers ({first_line(error)})"
            raise UserError(f"{cause}: create what it needs inside it.") from error
        return hashlib.sha256(own).hexdigest()

    def _with(self, labels: Sequence[str], multi_label: bool) -> Target:
        assert isinstance(self.model, BlackBox)
        box = replace(self.model, labels=self.labels or tuple(labels), multi_label=multi_label)
        return replace(self, labels=box.labels, rule=box.rule, model=box)

    def for_file(self, data: Labelled) -> Target:
        """With what it leaves unsaid taken from the file: its labels, and how many a text can have."""
        return self._with(data.names, data.multi_label) if self.follows_file else self

    def described(self, texts: list[str]) -> Target:
        """With what it leaves unsaid taken from its answers: scores that always add up to 1 are exclusive."""
        if not (self.follows_file and isinstance(self.model, BlackBox)):
            return self
        with self._failures():
            answers = list(map(as_scores, self.model.scorer(texts)))
            names = list(answers[0]) if isinstance(answers[0], Mapping) else []
            rows = [np.array([*own.values()] if names else own, float, ndmin=1) for own in answers]
        require(
            bool(self.labels or names),
            f"{self.name} does not name its labels: have it give each text a mapping from label to score.",
        )
        are_scores = all(row.min() >= 0 and row.max() <= 1 for row in rows)
        exclusive = all(len(row) > 1 and abs(row.sum() - 1) < 0.01 for row in rows)
        return self._with(list(map(str, names)), are_scores and not exclusive)

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except UserError:
            raise
        except (ValueError, TypeError, LookupError) as error:
            raise UserError(f"{self.name} gave no usable answer: {first_line(error)}.") from error

    @cached_property
    def _classifier(self) -> Classifier:
        assert isinstance(self.model, Bundle)
        return Classifier(self.model)

    def answers(self, texts: list[str], seed: int = 0) -> tuple[Floats, Bools]:
        """Its scores and verdicts in this process, with a row for each text."""
        if isinstance(self.model, Bundle):
            verdicts = self._classifier.verdicts(texts, seed)
            return verdicts.scores, verdicts.holds
        with self._failures():
            scores, holds = zip(*self.model.fetch(list(map(valid_unicode, texts)), even=False), strict=True)
        return np.array(scores), np.array(holds)


def _outside(box: BlackBox, address: str | None, follows_file: bool = False, local: bool = False) -> Target:
    return Target(box.name, box.labels, box.rule, box, address, follows_file, local)


def _function(function: Scorer, labels: Sequence[str]) -> Target:
    name = getattr(function, "__name__", type(function).__name__)
    return _outside(BlackBox(name, tuple(labels), function, len(labels) == 1), None, len(labels) != 1)


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _server(address: str, key_variable: str) -> Target:
    try:
        url = httpx.URL(address)
    except httpx.InvalidURL:
        raise UserError("the target is not a valid URL: check its host and port.") from None
    url = url if url.path.strip("/") else url.copy_with(path="/predict")
    # A stranger could listen on the same port at localhost's other address.
    hosts = ("127.0.0.1", "::1") if url.host == "localhost" else (url.host,)
    own = next((at for host in hosts if is_own_server(str(at := url.copy_with(host=host)))), None)
    if own and (os.environ.get(API_KEY) or not os.environ.get(key_variable)):
        key_variable = API_KEY
    key = os.environ.get(key_variable, "").strip()
    endpoint = Endpoint(own or url, key_variable, key, bool(own) or _is_loopback(url.host))
    labels, multi_label = endpoint.describe()
    box = BlackBox(endpoint.name, labels, endpoint, bool(multi_label))
    return _outside(box, str(url.copy_with(userinfo=b"")), multi_label is None, endpoint.local)


def _bundle(bundle: Bundle, name: str | None = None) -> Target:
    return Target(name or bundle.path.name, bundle.labels, bundle.rule, bundle)


def open_target(target: TargetLike, labels: Sequence[str], key_variable: str) -> Target:
    """`labels` are a function's, if known. A URL's key is in `key_variable`, unless it is the user's own."""
    if isinstance(target, Bundle | Classifier):
        return _bundle(target if isinstance(target, Bundle) else target.bundle)
    if callable(target):
        return _function(target, labels)
    if str(target).lower().startswith(("http://", "https://")):
        return _server(str(target), key_variable)
    if (path := find_bundle(target)).exists() and not (path / "config.json").exists():
        return _bundle(open_bundle(path), None if path == Path(target) else str(target))
    is_path = not (path.exists() or is_repository(str(target)) or re.fullmatch(r"[\w.-]+", str(target)))
    require(not is_path, f"{target} is not a bundle: there is no such folder.")
    return _outside(hub_classifier(str(target)), str(target))
