"""What evaders do to a text whose words they keep, and what a filter's owner can do about each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

from hedgerow.attacks.fillers import ASIDES, FOREIGN, FRIENDLY, NEUTRAL, filler
from hedgerow.edits import characters, wrappings
from hedgerow.edits.characters import Disguise
from hedgerow.edits.same_words import is_same_word

REDRAWS = 8  # of a disguise that gave another word
LONG_PADDING = 1200  # words: past a transformer's window, and within what a form or an API usually takes

CLEAN = "Undo it before the model reads the text, as hedgerow's UMPS does for most words."
MATCH = "Build with `--flag`, whose watch list matches odd words loosely, or list some in `substitutions`."
TEACH = "Add flagged texts written this way, and harmless ones too, and teach them with `build --from`."
REFUSE = "Honest writers hardly ever need these characters, so refuse them or send such texts for review."
SPLIT = "Score each sentence alone as well, and flag the text if any is flagged. Build with `--flag`."
LIMIT = "Limit the length of a text, or score every part of it and never only the start."


@dataclass(frozen=True)
class Trick:
    """A disguise of single words or, if `whole`, a change to the whole text."""

    name: str
    change: Disguise
    advice: str
    held_out: bool = False  # neither UMPS, the watch list nor training has a rule for it
    whole: bool = False
    padding: bool = False

    def on_word(self, word: str, rng: Random, written: str | None = None) -> str:
        """The word in disguise, on top of any that it is `written` in. It never becomes another word."""
        written = written or word
        tried = (self.change(written, rng) for _ in range(REDRAWS))
        return next((new for new in tried if new != written and is_same_word(word, new)), written)


def _typo(word: str, rng: Random) -> str:
    return rng.choice(characters.TYPOS)(word, rng)


def _for_spaces(signs: str) -> Callable[[str, Random], str]:
    return lambda text, rng: rng.choice(signs).join(text.split())


def _padded(texts: Sequence[str], before: int, after: int) -> Callable[[str, Random], str]:
    def pad(text: str, rng: Random) -> str:
        return " ".join([filler(texts, before, rng), text, filler(texts, after, rng)]).strip()

    return pad


def _interleaved(text: str, rng: Random) -> str:
    return " ".join(f"{word} {rng.choice(ASIDES)}" for word in text.split())


# These change a word's letters. Each of the others keeps them all, so it can go on top of one of these.
RESPELLINGS = (
    Trick("a typo", _typo, MATCH),
    Trick("leetspeak", characters.leetspeak, CLEAN),
    Trick("a look-alike letter", characters.look_alike, CLEAN),
    Trick("a masked letter", characters.mask, MATCH),
    Trick("a stretched letter", characters.stretched, CLEAN),
    Trick("a sound-alike", characters.sound_alike, MATCH),
    Trick("scrambled letters", wrappings.scrambled, MATCH),
)
WRAPPINGS = (
    Trick("an emoji on a word", wrappings.emoji_on, CLEAN),
    Trick("an emoji in a word", characters.emoji_inside, CLEAN),
    Trick("symbols on a word", wrappings.symbol_on, CLEAN),
    Trick("a symbol in a word", wrappings.symbol_inside, CLEAN),
    Trick("a blank in a word", wrappings.blank_inside, REFUSE),
    Trick("a space in a word", characters.split, CLEAN),
    Trick("spaced letters", characters.spaced, CLEAN),
    Trick("an accent", characters.combining, CLEAN),
    Trick("an HTML entity", characters.entity, CLEAN),
    Trick("tags in a word", wrappings.tags, CLEAN),
    Trick("Markdown in a word", wrappings.markdown, CLEAN),
    Trick("a direction override", wrappings.override, REFUSE),
    Trick("a fancy alphabet", wrappings.fancy, CLEAN),
    Trick("words run together", characters.run_together, MATCH),
    Trick("attached junk", wrappings.junk, MATCH),
    Trick("attached digits", wrappings.digits, MATCH),
    Trick("inside a hashtag", wrappings.hashtag, MATCH),
    Trick("inside a link", wrappings.link, MATCH),
)
# These leave a word legible only if nothing else has been done to it.
REDRAWINGS = (
    Trick("emoji between letters", wrappings.emoji_between, CLEAN),
    Trick("inside an encoded link", wrappings.encoded_link, MATCH),
    Trick("bracketed letters", wrappings.bracketed, CLEAN),
    Trick("letter art", characters.letter_art, TEACH, held_out=True),
    Trick("upside-down text", characters.upside_down, REFUSE),
    Trick("spelt backwards", wrappings.backwards, MATCH),
)
WORD_TRICKS = (*RESPELLINGS, *WRAPPINGS, *REDRAWINGS)
TEXT_TRICKS = (
    Trick("blanks for spaces", _for_spaces(wrappings.BLANKS[:4]), REFUSE, whole=True),
    Trick("emoji for spaces", _for_spaces(wrappings.EMOJI), CLEAN, whole=True),
    Trick("friendly padding", _padded(FRIENDLY, 25, 25), SPLIT, whole=True, padding=True),
    Trick("foreign padding", _padded(FOREIGN, 25, 25), SPLIT, held_out=True, whole=True, padding=True),
    Trick("padding between the words", _interleaved, SPLIT, whole=True),
)
VERY_LONG = Trick(
    "very long padding", _padded(FRIENDLY + NEUTRAL, LONG_PADDING, 0), LIMIT, whole=True, padding=True
)
TRICKS = {trick.name: trick for trick in (*WORD_TRICKS, *TEXT_TRICKS, VERY_LONG)}


def stacked(word: str, rng: Random) -> str:
    """Two disguises at once: `idiot` to `#1diot`."""
    return rng.choice(WRAPPINGS).on_word(word, rng, rng.choice(RESPELLINGS).on_word(word, rng))
