"""How the MISC column of CoNLL-U records whitespace. The keys and escapes are UDPipe's."""

import re

NO_SPACE = "SpaceAfter=No"
BEFORE, INSIDE, AFTER = "SpacesBefore", "SpacesInToken", "SpacesAfter"
# Says that the paragraph marks are complete, however few they are.
EXACT_PARAGRAPHS = "# global.paragraphs = marked"

_LETTERS = {" ": "s", "\t": "t", "\r": "r", "\n": "n", "|": "p", "\\": "\\"}
_CHARACTERS = {letter: character for character, letter in _LETTERS.items()}
_NEEDS_ESCAPE = re.compile(r"[\s|\\]")
_ESCAPE = re.compile(r"\\(u[0-9A-Fa-f]{4}|[strnp\\])")


def attribute(key: str, text: str) -> str:
    """Spell one entry of the MISC column, with no whitespace in it."""
    escaped = _NEEDS_ESCAPE.sub(lambda m: "\\" + _LETTERS.get(m[0], f"u{ord(m[0]):04X}"), text)
    return f"{key}={escaped}"


def spacing_entries(misc: str) -> list[str]:
    """The entries of a MISC cell that are about whitespace."""
    return [entry for entry in misc.split("|") if entry.startswith(("SpaceAfter=", "Spaces"))]


def read_spacing(misc: str) -> dict[str, str]:
    """What a MISC cell says is ``BEFORE``, ``INSIDE`` and ``AFTER`` its token, if anything."""
    entries = spacing_entries(misc)
    spacing = {AFTER: ""} if NO_SPACE in entries else {}
    for key, _, value in (entry.partition("=") for entry in entries):
        spacing[key] = _ESCAPE.sub(lambda m: _CHARACTERS.get(m[1]) or chr(int(m[1][1:], 16)), value)
    return spacing
