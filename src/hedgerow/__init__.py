"""Small, fast text classifiers that are hard to evade.

Each name is imported when first used, so `hedgerow.load` brings in neither torch nor Ray.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hedgerow.errors import UserError

if TYPE_CHECKING:
    from hedgerow.attacks.results import AuditReport
    from hedgerow.compression.any_module import Compressed, compress
    from hedgerow.evaluation.api import evaluate
    from hedgerow.pipeline.api import build
    from hedgerow.pipeline.audit_api import audit
    from hedgerow.runtime.bundle import Bundle
    from hedgerow.runtime.classifier import Classifier, Explanation, Prediction, load
    from hedgerow.runtime.spans import Span
    from hedgerow.umps import clean

_HOMES = {
    "audit": "pipeline.audit_api",
    "build": "pipeline.api",
    "clean": "umps",
    "compress": "compression.any_module",
    "evaluate": "evaluation.api",
    "load": "runtime.classifier",
    "AuditReport": "attacks.results",
    "Bundle": "runtime.bundle",
    "Compressed": "compression.any_module",
    "Classifier": "runtime.classifier",
    "Explanation": "runtime.classifier",
    "Prediction": "runtime.classifier",
    "Span": "runtime.spans",
}
__all__ = [
    "AuditReport",
    "Bundle",
    "Classifier",
    "Compressed",
    "Explanation",
    "Prediction",
    "Span",
    "UserError",
    "audit",
    "build",
    "clean",
    "compress",
    "evaluate",
    "load",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hedgerow' has no attribute {name!r}")
    return getattr(import_module(f"hedgerow.{_HOMES[name]}"), name)
