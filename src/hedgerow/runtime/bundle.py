"""A bundle, read whole into memory and checked there, so that nothing on disk can change it afterwards."""

import hashlib
import hmac
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from tokenizers import Tokenizer

from hedgerow.decision import DecisionRule
from hedgerow.errors import UserError, first_line
from hedgerow.runtime.hub import fetch_bundle, is_repository
from hedgerow.runtime.manifest import FORMAT, Manifest, is_sealed, migrated
from hedgerow.runtime.reading import Reader
from hedgerow.runtime.routing import Routing
from hedgerow.runtime.screen import SCREEN_FILE, Screen
from hedgerow.runtime.settings import SETTINGS, Settings, parse_settings
from hedgerow.runtime.tokens import keep_every_word
from hedgerow.runtime.version import EMBEDDINGS, Version
from hedgerow.umps import Umps
from hedgerow.umps.watching import WatchList

MANIFEST, TOKENIZER = "manifest.json", "tokenizer.json"


@dataclass(frozen=True)
class BundleInfo:
    """What a router must know of a bundle."""

    name: str
    labels: tuple[str, ...]
    versions: tuple[str, ...]
    routing: Routing
    key: bytes = field(repr=False)  # of the draw: as secret as the weights

    @property
    def deciders(self) -> tuple[str, ...]:
        """The name for each entry of a `Verdicts.versions`."""
        return (*self.versions, "screen")


@dataclass(frozen=True)
class Bundle:
    """A classifier's files, as `hedgerow.build` returns them.

    Attributes:
        path: The folder that it was read from.
        manifest: Its labels, options and validation figures.
        settings: What its owner has put in `settings.json`.

    Example:
        >>> bundle = hedgerow.build("comments.csv", "bundle")
        >>> bundle.labels, [version.rate for version in bundle.manifest.versions]
        (('abusive', 'civil'), [50, 65, 75])
    """

    path: Path
    manifest: Manifest = field(repr=False)
    settings: Settings = field(repr=False)
    files: Mapping[str, bytes] = field(repr=False)

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels' names, in the order of the models' logits."""
        return self.manifest.labels

    @property
    def name(self) -> str:
        """Changes whenever anything that decides a verdict does, the settings included."""
        return hashlib.sha256(self.manifest.id.encode() + self.settings.as_file()).hexdigest()[:12]

    @property
    def rule(self) -> DecisionRule:
        """The decision rule, in which the owner's thresholds override the build's."""
        thresholds = {self.labels.index(label): score for label, score in self.settings.threshold.items()}
        rule = self.manifest.rule
        return replace(rule, thresholds={**rule.thresholds, **thresholds}, review=self.settings.review)

    @cached_property
    def info(self) -> BundleInfo:
        """The key comes from the weights, and not from their hashes, which the manifest shows to anyone."""
        versions = tuple(version.name for version in self.manifest.versions)
        key = b"hedgerow draw"
        for version in versions:
            key = hmac.digest(key, self.files[f"{version}.onnx"], "sha256")
        screen = self.manifest.screen if self.settings.screen else None
        thresholds = screen.thresholds if screen else None
        routing = Routing(self.settings.policy, self.manifest.margin, self.rule, thresholds, len(self.labels))
        return BundleInfo(self.name, self.labels, versions, routing, key)

    def contents(self) -> dict[str, bytes]:
        """For nodes that cannot see its folder. `unpack` opens it there."""
        return dict(self.files)

    def version(self, index: int) -> Version:
        """One of its models, newly loaded."""
        return Version(self.files[f"{self.manifest.versions[index].name}.onnx"], self.files[EMBEDDINGS])

    def tokenizer(self) -> Tokenizer:
        """Its tokenizer, newly loaded."""
        return keep_every_word(Tokenizer.from_buffer(self.files[TOKENIZER]))

    def umps(self) -> Umps | None:
        """Its text cleaner. A plain bundle has none."""
        if self.manifest.vocabulary is None:
            return None
        return Umps(self.settings.protected, self.settings.substitutions, self.manifest.vocabulary)

    def reader(self) -> Reader:
        """What turns raw texts into its models' tokens."""
        reader = Reader(self.tokenizer(), self.umps(), bool(self.manifest.flag))
        if self.manifest.screen and self.settings.screen:
            watch = WatchList(self.manifest.screen.watch_list, self.manifest.language)
            reader.screen = Screen(self.files[SCREEN_FILE], reader.line_reader(watch))
            reader.rule = self.info.routing.screen
        return reader


def _checked(path: Path, read: Callable[[str], bytes | None]) -> Bundle:
    """`read` gives a file's contents, or None where there is none."""

    def damaged(cause: str) -> UserError:
        return UserError(f"the bundle {path} is damaged: {cause}.")

    if (content := read(MANIFEST)) is None:
        cause = f"it has no {MANIFEST}" if path.exists() else "there is no such folder"
        raise UserError(f"{path} is not a bundle: {cause}.")
    try:
        stored = json.loads(content)
        if stored["hedgerow_format"] > FORMAT:
            raise UserError(f"{path} was built by a newer hedgerow: upgrade to open it.")
        if not is_sealed(stored):
            raise damaged(f"{MANIFEST} has changed since it was built")
        manifest = migrated(stored)
    except UserError:
        raise
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise damaged(f"cannot read {MANIFEST} ({first_line(error)})") from error
    files = {MANIFEST: content}
    for name, digest in manifest.files.items():
        if (content := read(name)) is None:
            raise damaged(f"{name} is missing")
        if hashlib.sha256(content).hexdigest() != digest:
            raise damaged(f"{name} has changed since it was built")
        files[name] = content
    if (content := read(SETTINGS)) is not None:
        files[SETTINGS] = content
    return Bundle(path.resolve(), manifest, parse_settings(content, path, manifest), files)


def read_file(path: Path) -> bytes | None:
    """A file of a bundle, or None where there is none."""
    try:
        return path.read_bytes()
    except FileNotFoundError, NotADirectoryError:
        return None
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}.") from error


def find_bundle(name: str | Path) -> Path:
    """The folder of that name or, failing that, a copy of the hub's repository if that holds a bundle."""
    try:
        return (is_repository(name) and fetch_bundle(str(name), MANIFEST, SETTINGS)) or Path(name)
    except OSError as error:
        raise UserError(f"cannot fetch {name} from the hub: {first_line(error)}.") from error


def open_bundle(folder: str | Path) -> Bundle:
    """Read and check a bundle of any released format. If a rebuild replaces it meanwhile, read again."""
    path = find_bundle(folder)
    while True:
        before = read_file(path / MANIFEST)
        try:
            bundle = _checked(path, lambda name: read_file(path / name))
        except UserError:
            if read_file(path / MANIFEST) == before:
                raise
        else:
            if read_file(path / MANIFEST) == bundle.files[MANIFEST]:
                return bundle


def unpack(contents: Mapping[str, bytes]) -> Bundle:
    """Check and open what `Bundle.contents` gave."""
    return _checked(Path("bundle"), contents.get)
