"""Every attack, and how ours differs from the published one. The report prints these notes."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

from hedgerow.attacks.budget import Kind
from hedgerow.attacks.victim import Victim

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MASKED_MODEL = "distilbert/distilbert-base-uncased"
AUTOENCODER = "google/flan-t5-small"


@dataclass(frozen=True)
class Attack:
    """An attack's entry: where its code is, which budget binds it, and what it downloads."""

    title: str
    home: str  # module and function, imported only when the attack runs
    seen: bool  # whether a default build trains on this family of edits
    note: str
    budget: Kind = "words"
    models: tuple[tuple[str, str], ...] = ()  # from the hub, with their kinds

    @property
    def name(self) -> str:
        """As `--attacks` and `audit.json` spell it."""
        return self.title.lower()

    @property
    def propose(self) -> Callable[[Victim], str | None]:
        """The search. It gives an edited text, or None if it found no evasion."""
        module, function = self.home.split(".")
        return getattr(import_module(f"hedgerow.attacks.{module}"), function)


_SIMILARITY = "Mean MiniLM word vectors stand in for the Universal Sentence Encoder."
_WORDNET = "WordNet synonyms and similar adjectives, up to 50 a word, stand in for"
_MASKED = "DistilBERT stands in for BERT. Nothing stops it from proposing an opposite, so read the evasions."
_ENCODER, _MLM = (ENCODER, ""), (MASKED_MODEL, "ForMaskedLM")

ATTACKS = {
    attack.name: attack
    for attack in (
        Attack(
            "TextFooler",
            "openattack.textfooler",
            True,
            f"{_WORDNET} counter-fitted vectors. {_SIMILARITY}",
            models=(_ENCODER,),
        ),
        Attack(
            "PWWS",
            "openattack.pwws",
            True,
            "Synonyms are those of a word's commonest part of speech, inflected to fit. Names are "
            "not swapped.",
        ),
        Attack(
            "Genetic",
            "openattack.genetic",
            True,
            f"{_WORDNET} counter-fitted vectors. No language model filters them.",
        ),
        Attack("SememePSO", "openattack.sememe_pso", True, f"{_WORDNET} HowNet's sememes."),
        Attack(
            "HotFlip",
            "openattack.hotflip",
            True,
            f"OpenAttack's version uses no gradient. {_WORDNET} its neighbours.",
        ),
        Attack(
            "DeepWordBug",
            "openattack.deepwordbug",
            True,
            "It edits as many words as the budget allows, and tries look-alikes and the published "
            "swap, insertion, deletion and substitution in turn.",
        ),
        Attack(
            "TextBugger",
            "openattack.textbugger",
            True,
            "The black-box form. The first WordNet synonym stands in for the nearest GloVe vector.",
        ),
        Attack("BERT-ATTACK", "masked.bert_attack", False, _MASKED, models=(_MLM,)),
        Attack(
            "BAE",
            "masked.bae",
            False,
            f"Replacement only, with WordNet's parts of speech. {_MASKED} {_SIMILARITY}",
            models=(_MLM, _ENCODER),
        ),
        Attack(
            "VIPER",
            "openattack.viper",
            False,
            "Its simple table of accented letters (ECES). It alters most words, so its proposals "
            "are trimmed.",
        ),
        Attack(
            "UAT",
            "triggers.uat",
            False,
            "Three trigger words with no sentiment of their own are found for each class by "
            "queries, not gradients.",
            "padding",
        ),
        Attack(
            "SEA",
            "rules.sea",
            False,
            "Our implementation: a fixed list of meaning-preserving rules, not rules mined by "
            "back-translation.",
        ),
        Attack(
            "SCPN",
            "syntax.scpn",
            False,
            "Our implementation: templates move clauses and phrases, in place of a trained paraphraser.",
            "rewrite",
        ),
        Attack(
            "GAN",
            "latent.gan",
            False,
            "Our implementation: noise of growing size on FLAN-T5's encoding of the text, in place "
            "of a trained GAN and inverter. The decoder may depart from the original only by "
            "synonyms and equivalent function words.",
            models=((AUTOENCODER, "ForSeq2SeqLM"),),
        ),
        Attack(
            "Characters",
            "characters.search",
            False,
            "Not a published attack. In each of three to seven rounds it keeps the worst of 70 one-character "
            "edits, drawn mostly from the most important words.",
        ),
        Attack(
            "Disguise",
            "evaders.disguise",
            False,
            "A greedy search over 15 disguises that UMPS undoes, and three that it does "
            "not: sound-alikes, letter art and upside-down text.",
        ),
        Attack(
            "Padding",
            "evaders.padding",
            False,
            "Adds harmless texts from the file to a flagged text, as a build with --flag does in "
            "training, and neutral sentences to any other. With several labels a text, it adds to any "
            "text those rows that bring no new label.",
            "padding",
        ),
    )
}


def _same_words(title: str, note: str) -> Attack:
    return Attack(title, f"same_words.{title.replace(' ', '_')}", False, note, "same words")


TWENTY_TRIES = _same_words(
    "twenty tries", "Sees only verdicts. Ten single tricks, then two on each word, then those with padding."
)
ON_EVERY_TEXT = _same_words(
    "padding search", "Adds the worst 150 words of friendly, foreign and harmless text, a third at a time."
)
ON_SURVIVORS = (
    _same_words("character search", "Keeps the worst of 70 typos, round by round. None makes another word."),
    _same_words("combined search", "The worst one or two tricks on each important word, and then padding."),
)
