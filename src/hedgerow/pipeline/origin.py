"""What a build leaves beside its bundle, for `build --from` and `bench`. Every later release must read it."""

from dataclasses import dataclass

from hedgerow.cluster.workspace import Workspace, work_folder
from hedgerow.config import BuildConfig
from hedgerow.pipeline.budget import TrainingBudget
from hedgerow.pipeline.corpus import Corpus
from hedgerow.pipeline.migration import read_format_1
from hedgerow.runtime.bundle import Bundle
from hedgerow.training.storage import from_files
from hedgerow.training.teacher import Teacher
from hedgerow.training.transformer import Model


@dataclass(frozen=True)
class Origin:
    """It stays in the work folder, since it holds the training texts."""

    config: BuildConfig
    budget: TrainingBudget
    corpus: Corpus
    teacher: Teacher
    versions: list[Model]  # in the manifest's order


def origin_name(bundle_id: str) -> str:
    """Its checkpoint's name, which depends on the bundle alone and so outlasts a change of code."""
    return f"origin-{bundle_id}"


def find_origin(bundle: Bundle) -> Origin | None:
    """From the bundle's work folder, if that is still there."""
    work, name = Workspace(work_folder(bundle.path)), origin_name(bundle.manifest.id)
    if work.has(name):
        return from_files(work.load(name), Origin)
    if (pickled := work.folder / f"{name}.pkl").is_file():
        return Origin(**read_format_1(pickled, bundle))
    return None
