"""Turns tokens into text, and never into half a character.

It works on bytes, because tokenizers' DecodeStream holds back all of a token that ends inside a
character. That moves word edges, and it changed the text of 10% of damaged Whisper sequences.
"""

import codecs
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise

from tokenizers import Tokenizer, decoders

from asr_runtime.text.scripts import UNSPACED, is_spoken
from asr_runtime.text.unknown import UNKNOWN, restored

REMEMBERED_TEXTS = 8  # A call's prompt is asked for again with each span.
BYTE_TOKEN = re.compile(r"<0x([0-9A-F]{2})>")
# Byte-level vocabularies spell each byte as one letter: printable bytes as themselves, and the
# others as the letters from U+0100 on.
_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_BYTE_OF_LETTER = {
    0x100 + index: byte for index, byte in enumerate(sorted({*range(256)} - {*_PRINTABLE}))
}


class Vocabulary:
    """The bytes that each token stands for."""

    def __init__(self, tokenizer: Tokenizer, size: int, whole: Callable[[], Tokenizer]) -> None:
        """`whole` gives the tokenizer to encode with, since the first may only decode."""
        self._whole = whole
        self._size = size
        self._tokenizer = tokenizer
        self._byte_level = isinstance(tokenizer.decoder, decoders.ByteLevel)
        self._added = tokenizer.get_added_tokens_decoder()
        self._unknown = next((n for n, t in self._added.items() if t.content == "<unk>"), None)
        self.tokens = lru_cache(REMEMBERED_TEXTS)(self.encode)

    def bytes_of(self, token: int) -> bytes:
        if token == self._unknown:
            return UNKNOWN.encode()
        if added := self._added.get(token):
            # Whisper's timestamps are spelt like its special tokens, but not marked as such.
            is_control = added.special or added.content.startswith("<|")
            return b"" if is_control else str(added.content).encode()
        piece: str = self._tokenizer.id_to_token(token) or ""
        if self._byte_level:
            return piece.translate(_BYTE_OF_LETTER).encode("latin-1")
        if match := BYTE_TOKEN.fullmatch(piece):
            return bytes.fromhex(match[1])
        return piece.replace("▁", " ").encode()

    def joins_word(self, token: int) -> bool:
        letter = self.bytes_of(token).decode(errors="ignore")[:1]
        return letter.isalnum() and not UNSPACED.match(letter)

    def changes_words(self, token: int, other: int) -> bool:
        """Whether the choice between them is of more than case or punctuation."""
        ours, theirs = (self.bytes_of(each).decode(errors="replace") for each in (token, other))
        is_partial = "\ufffd" in ours + theirs
        return is_partial or (
            is_spoken(ours) and is_spoken(theirs) and ours.lower() != theirs.lower()
        )

    def pieces(self, tokens: Sequence[int]) -> list[str]:
        """The text that each token adds. A character belongs to the token that completes it."""
        decoder = codecs.getincrementaldecoder("utf-8")("ignore")
        pieces = [decoder.decode(self.bytes_of(token)) for token in tokens]
        if self._unknown not in tokens:
            return pieces
        text = restored("".join(pieces))
        return [text[start:end] for start, end in pairwise([0, *accumulate(map(len, pieces))])]

    def encode(self, text: str, *, spaced: bool = True) -> tuple[int, ...]:
        """The tokens of a text as it stands after a space, or else right after other text."""
        # A byte-level vocabulary must be given the space; the other kind adds one by itself.
        text = f" {text}" if spaced and self._byte_level else text
        tokens = self._whole().encode(text, add_special_tokens=False).ids
        dropped = (b"",) if spaced else (b"", b" ")
        kept = [t for t in tokens if t < self._size and self.bytes_of(t) not in dropped]
        if self._unknown not in kept:
            return tuple(kept)
        # A hotword should not favour an unknown token that cannot be read back.
        pairs = zip(kept, self.pieces(kept), strict=True)
        return tuple(token for token, piece in pairs if piece != UNKNOWN)
