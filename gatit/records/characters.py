"""Text made uniform without moving a character, so that offsets into it are offsets into the original."""

import unicodedata


class _Folded(dict[int, str]):
    def __missing__(self, code: int) -> str:
        character = chr(code)
        plain = unicodedata.normalize("NFKC", character).lower()
        self[code] = plain if len(plain) == 1 else character
        return self[code]


_LOOK_ALIKES = {"-": "‐‑‒–—−", "'": "‘’", "°": "º˚", "\n": "\u2028\u2029\x85", " ": "\u200b\ufeff"}
_FOLDED = _Folded({ord(form): plain for plain, forms in _LOOK_ALIKES.items() for form in forms})


def fold_characters(text: str) -> str:
    """Lower case, with full-width forms, dashes and apostrophes as in ASCII. The length does not change."""
    return text.lower() if text.isascii() else text.translate(_FOLDED)
