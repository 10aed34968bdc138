"""What the screen reads: lines of tokens, one for each reading of a text.

The written lines are made word by word, with no regard to the rest of the text. So each is still there,
whole, in any longer text that is joined on by white space. The guarantee against padding rests on that.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import compress, count
from operator import add
from typing import NamedTuple

from hedgerow.runtime.words import Line, Word, WordReader
from hedgerow.umps import lexicon

CONTEXT = 2  # words on either side of one that was joined from pieces


class Lines(NamedTuple):
    """A text's lines. The first of each kind is the plain one."""

    written: list[Line]
    rendered: list[Line]  # of the whole text after UMPS, where that could show more
    cleaned: str  # as a whole where there are rendered lines, and otherwise word by word


class LineReader(WordReader):
    """Puts the words' readings together."""

    @cached_property
    def _substitutes_phrases(self) -> bool:
        return any(len(old.split()) > 1 for old in self.umps.substitutions)

    def lines(self, words: Sequence[Word]) -> tuple[list[Line], bool]:
        """The lines of these words, and whether UMPS might see more in them together than one by one."""
        if not words:
            return [b""], False
        plain, suspect, _, letters, ordinary, reaches_further, aside = zip(*words, strict=True)
        first, second = b"".join(plain), b"".join(suspect)
        lines = [first] if first == second else [first, second]
        places: Sequence[int] = range(len(words))
        if "" in letters:
            places, ordinary, letters = (tuple(compress(own, letters)) for own in (places, ordinary, letters))
        for start, end, match in self.watch.joined(letters, ordinary):
            start, end = places[start], places[end - 1] + 1
            before, after = suspect[max(0, start - CONTEXT) : start], suspect[end : end + CONTEXT]
            lines.append(b"".join((*before, self._matched([match]), *after)))
        if any(aside) and not all(aside):
            lines += self.lines([word for word in words if not word.aside])[0]
        return lines, self._substitutes_phrases or any(reaches_further) or _in_pieces(letters, ordinary)

    def __call__(self, texts: Sequence[str]) -> list[Lines]:
        """Each text's lines."""
        every = self.words(texts)
        written = list(map(self.lines, every))
        rendered = {row: self.umps(texts[row]) for row, (_, further) in enumerate(written) if further}
        again = dict(zip(rendered, self.words(rendered.values()), strict=True)) if rendered else {}
        return [
            Lines(
                lines,
                [line for line in self.lines(again[row])[0] if line not in lines] if further else [],
                rendered[row] if further else _word_by_word(texts[row], words),
            )
            for row, (words, (lines, further)) in enumerate(zip(every, written, strict=True))
        ]


def _word_by_word(text: str, words: Sequence[Word]) -> str:
    cleaned = [word.cleaned for word in words]
    return text if cleaned == text.split() else " ".join(cleaned)


def _in_pieces(letters: Sequence[str], ordinary: Sequence[bool]) -> bool:
    """Whether a word may be written letter by letter, or split by a space."""
    if all(ordinary):
        return False
    pairs = list(map(add, letters, letters[1:], strict=False))
    words = compress(count(), map(lexicon.familiar().__contains__, pairs))
    if any(not (ordinary[n] and ordinary[n + 1]) for n in words):
        return True
    return 3 in map(len, map(add, pairs, letters[2:], strict=False))
