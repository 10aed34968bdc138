"""`hedgerow bench`."""

from hedgerow.cli.display import show_json, show_table
from hedgerow.config import DataConfig
from hedgerow.runtime.benchmark import ROUNDS, with_spread
from hedgerow.runtime.bundle import open_bundle


def run(
    bundle: str,
    data: str,
    text_column: str | None,
    label_column: str | None,
    encoding: str | None,
    json: bool,
) -> None:
    """Time the bundle beside its dense model."""
    opened = open_bundle(bundle)
    from hedgerow.pipeline.benching import bench  # torch takes a while, so a bad bundle is refused first

    report = bench(opened, data, DataConfig(text_column, label_column, encoding=encoding))
    if json:
        show_json(report)
        return
    ours = report["models"]["bundle"]["batched"]["median"]
    rows = [
        [name, f"{own['accuracy']:.3f}", with_spread(own["single"]), with_spread(own["batched"])]
        + [f"{ours / own['batched']['median']:.1f}×"]
        for name, own in report["models"].items()
    ]
    show_table([["model", "accuracy", "texts/s, one at a time", "texts/s, batched", "bundle's lead"], *rows])
    print(f"Median and range of {ROUNDS} rounds, over {report['texts']} texts. Cores: {report['cores']}.")
