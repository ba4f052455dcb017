"""Invented words and sentences, and misreadings of them."""

import numpy as np

COMMON_WORDS = (
    *("OPEN", "EXIT", "PARK", "HOTEL", "MARKET", "Bakery", "Coffee", "STATION", "Library", "MUSEUM", "Books", "SALE"),
    *("Garden", "BRIDGE", "Street", "CINEMA", "Fresh", "Tickets", "PHARMACY", "Avenue", "STOP", "Flowers", "THEATRE"),
    *("Harbour", "School", "BANK", "Kitchen", "Welcome", "PLATFORM", "Gallery"),
)
SYLLABLES = (
    *("ta", "ron", "ga", "vel", "mi", "zu", "ko", "bra", "len", "dor"),
    *("qui", "nash", "fi", "lo", "wex", "ur", "pa", "sk", "yen", "ob"),
)
PROSE = (
    *("the", "of", "and", "to", "in", "a", "was", "for", "with", "by", "from", "our", "this", "were", "each", "after"),
    *("letter", "parish", "harvest", "river", "council", "account", "winter", "market", "bridge", "journey", "house"),
    *("received", "written", "paid", "sent", "agreed", "built", "signed", "old", "northern", "second", "small", "late"),
)
LOOKALIKES = dict(zip("OoIlSsBEeanuRGtrAM01", "0a1i55RFcohvPCfn4NOl", strict=True))


def invented_name(random: np.random.Generator) -> str:
    name = "".join(SYLLABLES[index] for index in random.integers(len(SYLLABLES), size=3))
    return name.upper() if random.random() < 0.5 else name.title()


def random_words(count: int, letters: str, vocabulary: int, random: np.random.Generator) -> list[str]:
    """Words of 2 to 10 letters, drawn from a vocabulary of this size."""
    spellings = random.choice(list(letters), (vocabulary, 10)).tolist()
    lengths = random.integers(2, 11, vocabulary).tolist()
    known = ["".join(word[:length]) for word, length in zip(spellings, lengths, strict=True)]
    return [known[word] for word in random.integers(vocabulary, size=count).tolist()]


def sentences(count: int, random: np.random.Generator, *, words: int = 7) -> list[str]:
    rows = random.integers(len(PROSE), size=(count, words)).tolist()
    return [" ".join(PROSE[word] for word in row).capitalize() for row in rows]


def misread(text: str, random: np.random.Generator, *, errors: int = 1) -> str:
    """Each error swaps a character for one that looks like it, or drops it."""
    for _ in range(min(errors, len(text))):
        at = int(random.random() * len(text))
        text = text[:at] + LOOKALIKES.get(text[at], "") + text[at + 1 :]
    return text
