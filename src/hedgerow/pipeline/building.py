"""`build`: a new bundle from a file and a base model."""

from pathlib import Path

from hedgerow.cluster.session import session
from hedgerow.cluster.workspace import fingerprint, workspace
from hedgerow.config import BuildConfig
from hedgerow.data.table import Source
from hedgerow.pipeline.budget import TrainingBudget
from hedgerow.pipeline.estimate import plan_budget
from hedgerow.pipeline.packaging import Built, package
from hedgerow.pipeline.preparing import prepare
from hedgerow.pipeline.recipe import build_recipe
from hedgerow.pipeline.running import Start, data_key, follow
from hedgerow.pipeline.stages import announce, checkpointed
from hedgerow.progress import duration, say
from hedgerow.training.transformer import Model


def _weights_key(model: Model) -> str:
    """A base in a folder can change under the same name, so its weights count and not the name."""
    return fingerprint(
        [float(tensor.flatten()[::7].double().sum()) for tensor in model.state_dict().values()]
    )


def build(source: Source, out: Path, config: BuildConfig, address: str | None) -> None:
    """Write the bundle, and its work folder beside it."""
    prepared = prepare(source, config)
    model, data = prepared.model, prepared.data
    with workspace(out) as work, session(address, dashboard=True) as cluster:
        announce(cluster, work)
        base = Start(model, fingerprint(_weights_key(model), data_key(data)))
        name = f"budget-{fingerprint(base.key, config)}"
        budget = checkpointed(work, name, TrainingBudget, plan_budget, model, data, config)
        say(f"A whole build takes about {duration(budget.seconds)} here.")
        recipe = build_recipe(config, budget, model, prepared.knows_labels)
        trained = follow(recipe, base, data, config.compression.max_drop, work)
        package(out, Built(config, budget, prepared.corpus, trained), work)
