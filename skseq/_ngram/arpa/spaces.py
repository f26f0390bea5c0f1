"""Spaces divide the words of an ARPA file, so a character model's are spelled as ``<U+0020>``."""

import re

import regex

from skseq._corpus import Vocabulary

# Other whitespace, such as U+00A0, is a letter to KenLM, and is escaped only along with these.
UNWRITABLE = re.compile(r"[ \t\r\n\0\ud800-\udfff]")
_INVISIBLE = re.compile(r"[\s\0\ud800-\udfff]")
_CHARACTER = regex.compile(r"\X")
_CODE = re.compile(r"<U\+(10[0-9A-F]{4}|[0-9A-F]{4,5})>")


def escaped(token: str) -> str:
    """The code points of a space or the like. Other tokens stay as they are."""
    if _INVISIBLE.search(token) and _CHARACTER.fullmatch(token):
        return "".join(f"<U+{ord(letter):04X}>" for letter in token)
    return token


def unescaped(word: str) -> str:
    """Undo `escaped`, for exactly the words that it can write."""
    token = _CODE.sub(lambda match: chr(int(match[1], 16)), word)
    return token if token != word and escaped(token) == word else word


def with_spaces(symbols: Vocabulary) -> Vocabulary:
    """The symbols of a file, unescaped. One stays if the file has that character itself too."""
    if b"<U+" not in symbols.to_bytes():
        return symbols
    tokens = map(unescaped, symbols)
    return Vocabulary([word if token in symbols else token for word, token in zip(symbols, tokens)])
