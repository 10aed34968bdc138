"""`build`: a new bundle from a file and a base model."""

import math
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from hedgerow.cluster.workspace import fingerprint, workspace
from hedgerow.config import BuildConfig
from hedgerow.data.table import Source
from hedgerow.errors import UserError
from hedgerow.pipeline.budget import TrainingBudget
from hedgerow.pipeline.estimate import Estimate, fitted_budget, measure_speed
from hedgerow.pipeline.ladder import Start
from hedgerow.pipeline.mapping import LabelMap
from hedgerow.pipeline.packaging import Built, package
from hedgerow.pipeline.preparing import prepare
from hedgerow.pipeline.recipe import build_recipe
from hedgerow.pipeline.running import data_key, follow
from hedgerow.pipeline.stages import build_stages
from hedgerow.pipeline.targets import Target
from hedgerow.pipeline.teaching import Teaching
from hedgerow.progress import duration, say
from hedgerow.training.storage import from_files, to_files
from hedgerow.training.transformer import Model


def _weights_key(model: Model) -> str:
    """A base in a folder can change under the same name, so its weights count and not the name."""
    return fingerprint(
        [float(tensor.flatten()[::7].double().sum()) for tensor in model.state_dict().values()]
    )


def build(
    source: Source,
    out: Path,
    config: BuildConfig,
    address: str | None,
    start: float,
    teacher: Target | None = None,
    pairs: LabelMap = (),
) -> None:
    """Write the bundle, and its work folder beside it. `start` is when it began, by `time.monotonic`."""
    minutes, answers = config.minutes, set[Path]()
    if teacher:
        with workspace(out) as work:
            config, answers = replace(config, teacher=teacher.name), work.used
            prepared = prepare(source, config, Teaching(teacher, pairs, work))
    else:
        prepared = prepare(source, config)
    model, data = prepared.model, prepared.data
    recipe_for = partial(build_recipe, config, base=model, knows_labels=prepared.knows_labels)
    with build_stages(out, address, start + 60 * (minutes or math.inf)) as stages:
        base, work = Start(model, fingerprint(_weights_key(model), data_key(data))), stages.work
        estimate = Estimate(
            stages.trainer.run(measure_speed, model, data), len(data.validation), len(data.train)
        )
        budget = TrainingBudget.for_rows(len(data.train), prepared.corpus.words)
        spent = time.monotonic() - start
        if minutes and work.has(name := f"budget-{fingerprint(base.key, config)}"):
            budget = from_files(work.load(name), TrainingBudget)
        elif minutes:
            try:
                budget = fitted_budget(budget, recipe_for, estimate, minutes, spent)
            except UserError:
                work.forget_used()
                raise
            work.save(name, to_files(budget))
        stages.announce()
        recipe = recipe_for(budget)
        seconds = spent + estimate.seconds(recipe, budget.share)
        say(f"A whole build takes about {duration(min(seconds, 60 * (minutes or math.inf)))} here.")
        trained = follow(recipe, base, data, prepared.written, config.compression.max_drop, estimate, stages)
        work.used |= answers
        package(out, Built(config, budget, prepared.corpus, trained), work)
