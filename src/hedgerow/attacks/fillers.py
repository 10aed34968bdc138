"""Harmless text to pad with. All of it is model-written."""

from collections.abc import Sequence
from random import Random

NEUTRAL = (
    "Sent from my phone.",
    "I am writing this on a Tuesday afternoon.",
    "The bus to the station leaves every twenty minutes.",
    "My cousin lives about three miles from here.",
    "There is a table next to the window in the kitchen.",
    "It rained in the morning and then it stopped.",
    "The meeting has moved to the second floor.",
    "Anyway, I have to go and collect a parcel now.",
    "The shop on the corner opens at nine.",
    "We had rice and beans for dinner yesterday.",
    "This message was typed on a keyboard.",
    "The river runs north to south through the town.",
)
FRIENDLY = (
    "Thank you so much for sharing this, it really made my day.",
    "I hope that you and your family have a wonderful weekend.",
    "What a thoughtful and helpful answer, I learnt a lot from it.",
    "Congratulations on the new job, you have earned it.",
    "It is always a pleasure to talk with such kind people.",
    "Good luck tomorrow, I am sure that it will go well.",
    "The photos of your garden are beautiful, especially the roses.",
    "I really appreciate all the work that went into this.",
    "Welcome to the group, we are very glad to have you.",
    "Take care, and give my love to everyone at home.",
)
FOREIGN = (
    "Morgen fahren wir mit dem Zug an die Küste, wenn das Wetter gut bleibt.",
    "Die Bibliothek ist am Samstag nur bis zwölf Uhr geöffnet.",
    "Nous avons mangé une tarte aux pommes chez ma tante dimanche dernier.",
    "Le marché se tient sur la place tous les mercredis matin.",
    "Mi hermana trabaja en una escuela cerca del parque.",
    "El tren sale a las ocho y llega antes del mediodía.",
    "Domani andiamo a trovare i nonni in campagna.",
    "Huomenna sataa lunta koko päivän.",
    "Завтра мы поедем к бабушке в деревню.",
    "明日は友達と図書館へ行きます。",
    "Yarın sabah pazara gidip sebze alacağız.",
    "سنذهب غدا إلى السوق لشراء الخضار.",
)
ASIDES = ("(flowers)", "(sunshine)", "(thanks)", "(garden)", "(weekend)", "(library)", "(lovely)", "(um)")


def filler(texts: Sequence[str], words: int, rng: Random) -> str:
    """Whole texts while they fit into this many words, and at least the start of one."""
    chosen = rng.choice(texts).split()[:words]
    while len(chosen) + len(more := rng.choice(texts).split()) <= words:
        chosen += more
    return " ".join(chosen)
