"""A note as the encoder's tokens."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tokenizers import Tokenizer

from gatit.records.record import Note


@dataclass(slots=True, repr=False)
class Tokens:
    ids: list[int]
    """The chief complaint, then the text. Each window gets its opening and closing tokens when it is cut."""
    chief: tuple[int, int]
    is_cut_short: bool


class NoteTokenizer:
    def __init__(self, file: Path, max_tokens: int) -> None:
        self._max_tokens = max_tokens
        self._tokenizer = Tokenizer.from_file(str(file))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # "[SEP]" in a note is text
        probe = self._tokenizer.encode("a")
        plain = [at for at, special in enumerate(probe.special_tokens_mask) if not special]
        self.opening, self.closing = probe.ids[: plain[0]], probe.ids[plain[-1] + 1 :]

    def words(self) -> list[str]:
        """The vocabulary's plain English words."""
        pieces = (piece.lstrip("Ġ▁").lower() for piece in self._tokenizer.get_vocab())
        return sorted({piece for piece in pieces if piece.isascii() and piece.isalpha()})

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        # Blanked sections are runs of spaces, which some tokenizers would spell out.
        tidy = [" ".join(text.split()) for text in texts]
        return [encoding.ids for encoding in self._tokenizer.encode_batch_fast(tidy, add_special_tokens=False)]

    def __call__(self, notes: Sequence[Note]) -> list[Tokens]:
        pieces = iter(self.encode([piece for note in notes for piece in _around_chief_complaint(note)]))
        tokens = []
        for before, chief, after in zip(pieces, pieces, pieces, strict=True):
            ids = before + chief + (self.closing if chief and after else []) + after
            span = len(before), len(before) + len(chief)
            tokens.append(Tokens(ids[: self._max_tokens], span, len(ids) > self._max_tokens))
        return tokens


def _around_chief_complaint(note: Note) -> tuple[str, str, str]:
    if note.chief_span is None:
        return "", note.chief_complaint, note.text
    start, end = note.chief_span
    return note.text[:start], note.text[start:end], note.text[end:]
