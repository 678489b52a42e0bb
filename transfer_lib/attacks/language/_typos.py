"""The slips that a typist makes."""

import re

_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_BESIDE = {
    key: row[max(at - 1, 0) : at + 2].replace(key, "")
    for row in _ROWS
    for at, key in enumerate(row)
}
_SOUNDS = {"ph": "f", "ck": "k", "ee": "ea", "ea": "ee", "ou": "ow", "c": "k", "s": "z", "y": "i"}
_SPELLINGS = {"ie": "ei", "ei": "ie", "ful": "full", "ent": "ant", "ant": "ent", "ible": "able"}


def typos(word: str) -> list[str]:
    """One of each kind that applies: insert, delete, swap, next key, sound-alike, misspelling."""
    if len(word) < 3:
        return []
    at = len(word) // 2
    head, letter, tail = word[:at], word[at], word[at + 1 :]
    found = [head + 2 * letter + tail, head + tail, head[:-1] + letter + head[-1] + tail]
    found.append(head + _BESIDE.get(letter, letter)[0] + tail)
    for table in (_SOUNDS, _SPELLINGS):
        if match := re.search("|".join(table), word):
            found.append(word[: match.start()] + table[match[0]] + word[match.end() :])
    return [each for each in dict.fromkeys(found) if each != word]
