"""What the comparisons share: the data sets, the bundles built from them, audits and checkpoints."""

import json
import pickle
from pathlib import Path

import hedgerow
from benchmarks.filters import FILTERS
from hedgerow.cluster.workspace import Workspace, fingerprint, work_folder
from hedgerow.compression.rounds import Rung
from hedgerow.config import DataConfig, require
from hedgerow.data.labelled import read_labelled
from hedgerow.pipeline.corpus import as_read
from hedgerow.pipeline.origin import find_origin
from hedgerow.pipeline.preparing import raw_examples
from hedgerow.progress import say
from hedgerow.runtime.bundle import open_bundle
from hedgerow.training.storage import from_files

EVERY_DATASET = "mr,hs,cb"
STRONGEST = ("textfooler", "textbugger", "deepwordbug", "pwws")  # the attacks of Table 8


def origin_of(bundle):
    origin = find_origin(bundle)
    require(origin is not None, f"{bundle.path} has lost its work folder: delete it, and it is built again.")
    return origin


def ladder_of(bundle, teacher):
    """The dense model and every rung that the build cut, by rate."""
    work = Workspace(work_folder(bundle.path))
    rungs = [from_files(work.load(path.name), Rung) for path in work.folder.glob("rung-*") if not path.suffix]
    require(bool(rungs), f"{bundle.path} has lost its cut models: delete it, and it is built again.")
    return {0: teacher.model} | {rung.rate: rung.model for rung in sorted(rungs, key=lambda r: r.rate)}


class Study:
    def __init__(self, data, work):
        self.data, self.work = data, work.resolve()
        self.work.mkdir(parents=True, exist_ok=True)

    def file(self, dataset, part):
        return self.data / dataset / f"{part}.csv"

    def bundle(self, dataset, base, plain=False):
        """A default build, or one with no defence. A filter's labels are flagged, as its users' would be."""
        out = self.work / f"{Path(base).name}-{dataset}{'-plain' * plain}"
        if out.exists():
            return open_bundle(out)
        flag = FILTERS[dataset][1] if dataset in FILTERS else ()
        return hedgerow.build(self.file(dataset, "train"), out, base=base, plain=plain, flag=flag)

    def test(self, dataset, bundle, cleaned=True):
        """With this bundle's classes, and by default as its models meet them."""
        rows = read_labelled(file := self.file(dataset, "test"), DataConfig())
        examples = raw_examples(file, rows, bundle.labels, False, "the bundle")
        return as_read(examples, bundle.reader()) if cleaned else examples

    def once(self, name, inputs, make):
        """`inputs` and hedgerow's own code are all that the result depends on. It is kept as a pickle."""
        say(f"{name}:")
        path = self.work / f"{name}-{fingerprint(inputs)}.pkl"
        if path.exists():
            return pickle.loads(path.read_bytes())
        (draft := path.with_suffix(".tmp")).write_bytes(pickle.dumps(value := make()))
        draft.rename(path)
        return value

    def audit(self, name, inputs, target, dataset, **options):
        """Clean accuracy, and each attack's standard and worst case. `target` makes what is audited."""
        out = self.work / f"audit-{name}-{fingerprint(inputs, options)}"
        if not (out / "audit.json").exists():
            hedgerow.audit(target(), self.file(dataset, "test"), out, **options)
        report, kept = json.loads((out / "audit.json").read_text()), ("standard", "worst_case", "errors")
        attacks = {attack: {key: own[key] for key in kept} for attack, own in report["attacks"].items()}
        together = {key: report["all_attacks"][key] for key in ("standard", "worst_case")}
        return {"clean": report["clean_accuracy"], "attacks": attacks, "together": together}

    def audit_bundle(self, bundle, dataset, **options):
        return self.audit(dataset, bundle.name, lambda: bundle.path, dataset, **options)
