"""What a build leaves beside its bundle, for `build --from` and `bench`."""

from dataclasses import dataclass

from hedgerow.cluster.workspace import Workspace, work_folder
from hedgerow.compression.rounds import Rung
from hedgerow.config import BuildConfig
from hedgerow.pipeline.budget import TrainingBudget
from hedgerow.runtime.bundle import Bundle
from hedgerow.training.teacher import Teacher


@dataclass(frozen=True)
class Origin:
    """It stays in the work folder, since it holds the training texts."""

    config: BuildConfig
    budget: TrainingBudget
    dense: Teacher
    versions: list[Rung]


def origin_name(bundle: Bundle) -> str:
    return f"origin-{bundle.manifest['sha256'][:16]}"


def find_origin(bundle: Bundle) -> Origin | None:
    store, name = Workspace(work_folder(bundle.path)), origin_name(bundle)
    return store.load(name) if store.has(name) else None
