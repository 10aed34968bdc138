"""From what the user names to a target that can travel to the audit's workers."""

import hashlib
import ipaddress
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import httpx
from ray import cloudpickle

from hedgerow.attacks.endpoint import Endpoint
from hedgerow.attacks.hub import hub_classifier
from hedgerow.attacks.targets import BlackBox, Scorer
from hedgerow.config import API_KEY
from hedgerow.data.labelled import Labelled
from hedgerow.decision import DecisionRule, decision_rule
from hedgerow.errors import UserError, first_line
from hedgerow.runtime.bundle import open_bundle
from hedgerow.serve.discovery import is_own_server

TargetLike = str | Path | Scorer
KEY_VARIABLES = ("HEDGEROW_TARGET_KEY", "HEDGEROW_COMPARE_KEY")  # for the first target and the second


@dataclass(frozen=True)
class Target:
    """What the audit knows of a target. `shipped` is a black box, or a bundle's contents."""

    name: str
    labels: tuple[str, ...]
    rule: DecisionRule
    shipped: BlackBox | Mapping[str, bytes] = field(repr=False)
    identity: str  # an interrupted audit resumes only on the same target
    follows_file: bool = False  # it does not say whether a text can have several labels
    local: bool = False  # it can be reached only from this machine

    def for_file(self, data: Labelled) -> "Target":
        """With what it leaves unsaid taken from the file: its labels, and how many a text can have."""
        if not (self.follows_file and isinstance(self.shipped, BlackBox)):
            return self
        box = replace(self.shipped, labels=self.labels or data.names, multi_label=data.multi_label)
        return replace(self, labels=box.labels, rule=box.rule, shipped=box)


def _outside(box: BlackBox, identity: bytes, follows_file: bool = False, local: bool = False) -> Target:
    digest = hashlib.sha256(identity).hexdigest()
    return Target(box.name, box.labels, decision_rule(box.multi_label), box, digest, follows_file, local)


def _function(function: Scorer, labels: Sequence[str]) -> Target:
    name = getattr(function, "__name__", type(function).__name__)
    try:
        pickled = cloudpickle.dumps(function)
    except Exception as error:
        raise UserError(
            f"{name} cannot be sent to Ray's workers ({first_line(error)}): create what it needs inside it."
        ) from error
    return _outside(BlackBox(name, tuple(labels), function, len(labels) == 1), pickled, len(labels) != 1)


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
    return _outside(box, str(url.copy_with(userinfo=b"")).encode(), multi_label is None, endpoint.local)


def open_target(target: TargetLike, labels: Sequence[str], key_variable: str) -> Target:
    """`labels` are a function's, if known. A URL's key is in `key_variable`, unless it is the user's own."""
    if callable(target):
        return _function(target, labels)
    if str(target).lower().startswith(("http://", "https://")):
        return _server(str(target), key_variable)
    if (path := Path(target)).exists() and not (path / "config.json").exists():
        bundle = open_bundle(path)
        return Target(bundle.path.name, bundle.labels, bundle.rule, bundle.contents(), bundle.name)
    return _outside(hub_classifier(str(target)), os.fsencode(target))
