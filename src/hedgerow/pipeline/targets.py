"""From what the user names to a target that can travel to the audit's workers."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ray import cloudpickle

from hedgerow.attacks.targets import BlackBox, Scorer, endpoint, hub_classifier
from hedgerow.errors import UserError, first_line
from hedgerow.runtime.bundle import open_bundle

TargetLike = str | Path | Scorer


@dataclass(frozen=True)
class Target:
    name: str
    labels: tuple[str, ...]
    flag: tuple[str, ...]
    shipped: BlackBox | Mapping[str, bytes]
    identity: str  # an interrupted audit resumes only on the same target


def open_target(target: TargetLike, labels: Sequence[str]) -> Target:
    if callable(target):
        box = BlackBox(getattr(target, "__name__", type(target).__name__), tuple(labels), target)
    elif str(target).startswith(("http://", "https://")):
        box = endpoint(str(target))
    elif (path := Path(target)).exists() and not (path / "config.json").exists():
        bundle = open_bundle(path)
        return Target(
            bundle.path.name, bundle.labels, tuple(bundle.manifest["flag"]), bundle.contents(), bundle.name
        )
    else:
        box = hub_classifier(str(target))
    try:
        identity = box.name if box.repeatable else hashlib.sha256(cloudpickle.dumps(box)).hexdigest()
    except Exception as error:
        raise UserError(
            f"{box.name} cannot be sent to Ray's workers ({first_line(error)}): create what it "
            "needs inside it."
        ) from error
    return Target(box.name, box.labels, (), box, identity)
