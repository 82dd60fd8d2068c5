"""Change a text within its form: another choice, another code, or free text with what ports get wrong."""

import re
from collections.abc import Collection
from functools import cache
from random import Random
from string import ascii_lowercase, ascii_uppercase, digits

from likewise.verifier.search.constants import Constants
from likewise.verifier.search.oddities import RARE_CHARACTERS, RESERVED_WORDS
from likewise.verifier.search.quantities import Aim
from likewise.verifier.search.shape import Field

_LONGEST = 1100
_LETTERS = ("é", "É", "ü", "ñ", "ß", "Å", "ø", "я", "日本", "🎉", "🎉", "😀", "𠮷", "e\u0301")
_SIGNS = (*" .,;:-_'\"/\\%&+*?()[]<>=#@!$|~^{}", "  ", "..", "--", ", ", "0", "7")
_WHOLE_TEXTS = (
    *("", " ", "0", "00", "0.0", "1", "10", "9", "-1", "007", "1.50", "1e3", "12abc", "a", "A", "Z", "ab", "aa"),
    *("null", "false", "O'Brien", "mary-jane o'neil", "McDonald", "Émile", "Straße", "🎉", "a b c", "x1y", "a_b"),
)
_ZONES = ("UTC", "America/New_York", "Europe/Berlin", "Europe/London", "Asia/Kolkata", "Australia/Sydney")
_RUN = re.compile(r"[0-9]+|[a-z]+|[A-Z]+")
_SEPARATOR = re.compile(r"[^\w]")


def odd_texts(text: str) -> list[str]:
    """Changes that no real value suggests."""
    middle = len(text) // 2
    inside = [text[:middle] + sign + text[middle:] for sign in ("\n", "\t", "\x00", *RARE_CHARACTERS[::3])]
    return [text + "\n", text + "\u00a0", "\u0663", *inside, *RESERVED_WORDS, "", f" {text}", text + "x"]


class Texts:
    def __init__(self, constants: Constants, keys: Collection[str], random: Random) -> None:
        self._constants = constants
        self._keys = keys
        self._random = random
        self._parts = [part for part in constants.parts() if part not in keys]
        self._literals = [text for text in constants.texts if text not in keys] or ["a"]
        self.choices = cache(self._choices)
        self.is_choice = cache(self._is_choice)
        self._edits = (
            *[self._with_letter, self._with_sign, self._of_length, self._with_literal] * 2,
            *(self._recased, self._padded, self._cut, self._repeated, self._other_run, self._separated, self._whole),
        )

    def _choices(self, field: Field) -> list[str]:
        seen = [value for value in field.values if isinstance(value, str)]
        if not seen:
            return ["a"]
        return list(dict.fromkeys(seen + self._constants.words_for(field.key, seen, self._keys)))

    def _is_choice(self, field: Field) -> bool:
        """Whether the code compares the field as a whole, as it does a status or a tier."""
        texts = [value for value in field.values if isinstance(value, str) and value]
        is_word = all(re.fullmatch(r"[\w-]+", text) for text in texts)
        return is_word and any(map(self._constants.is_a_choice, texts))

    def edges(self, field: Field, text: str) -> list[str]:
        """One change each, for a first sweep."""
        found = [*self.choices(field)[:30], *self._literals[:30], text.upper(), text.lower(), text.title(), ""]
        if self.is_choice(field):
            found += [self._unknown(text), f" {text}", text[:-1], text + text[-1:]]
        else:
            middle = len(text) // 2
            found += [*_WHOLE_TEXTS, f" {text}", f"{text} ", f"{text} {text}", text[:1], text * 8]
            found += [f"{sign}{text}" for sign in ("🎉", "é", "É", "0", "-")]
            found += [text[:middle] + sign + text[middle:] for sign in ("🎉", "é", "É", "ß", "  ", "'", "%", "_", ".")]
            for separator in sorted(set(_SEPARATOR.findall(text)))[:3]:
                found += [text + separator, separator + text, text.replace(separator, separator * 2, 1)]
        return [each for each in found if field.form.fits(each)]

    def other(self, field: Field, text: str, aim: Aim) -> str:
        random, chance = self._random, self._random.random()
        if field.form.name == "zone":
            return random.choice(_ZONES)
        if self.is_choice(field) and chance < 0.85:
            return random.choice(self.choices(field))
        if chance < 0.12:
            return self._in_form(field, random.choice(self.choices(field)), text)
        if self.is_choice(field):
            edited = random.choice((self._unknown(text), self._recased(text, aim), random.choice(self._literals), ""))
            return self._in_form(field, edited, text)
        if field.form.name == "free":
            for _ in range(random.choice((1, 1, 2, 3))):
                text = random.choice(self._edits)(text, aim)
            return text[:_LONGEST]
        return self._other_code(field, text, aim)

    def _in_form(self, field: Field, edited: str, text: str) -> str:
        if field.form.fits(edited) or (field.any_case and field.form.fits(edited.swapcase())):
            return edited
        return text

    def _other_code(self, field: Field, text: str, aim: Aim) -> str:
        edits = (self._other_run, self._other_run, self._other_character, self._with_literal, self._mixed)
        for _ in range(6):
            edit = self._random.choice(self._random.choice((edits, edits, self._edits)))
            edited = self._in_form(field, edit(text, aim), text)
            if edited != text:
                return edited
        return text

    def _unknown(self, text: str) -> str:
        """A choice that the code does not name, written like those that it does."""
        if text.isupper():
            return "Z" * len(text)
        return "other"

    def _position(self, text: str) -> int:
        return self._random.choice((0, len(text), self._random.randint(0, len(text))))

    def _with_letter(self, text: str, aim: Aim) -> str:
        at = self._position(text)
        return text[:at] + self._random.choice(_LETTERS) + text[at + self._random.randint(0, 1) :]

    def _with_sign(self, text: str, aim: Aim) -> str:
        sign = self._random.choice(_SIGNS)
        for _ in range(self._random.choice((1, 1, 2))):
            at = self._position(text)
            text = text[:at] + sign + text[at:]
        return text

    def _with_literal(self, text: str, aim: Aim) -> str:
        """Text that the code holds: in place of the first or last word, or anywhere, once or twice."""
        random = self._random
        part = random.choice(random.choice((self._parts or self._literals, self._literals)))
        pieces, at = re.split(r"(\W+)", text), self._position(text)
        inserted = text[:at] + part + text[at:]
        first, last = part + "".join(pieces[1:]), "".join(pieces[:-1]) + part
        return random.choice((part, first, last, part + text[len(part) :], inserted, inserted + part))

    def _of_length(self, text: str, aim: Aim) -> str:
        length = int(aim.target(self._random))
        if not 0 <= length <= _LONGEST:
            length = self._random.randint(1, 40)
        return ((text or "a") * (length // max(len(text), 1) + 1))[:length]

    def _recased(self, text: str, aim: Aim) -> str:
        return self._random.choice((text.upper(), text.lower(), text.title(), text.swapcase(), text.capitalize()))

    def _padded(self, text: str, aim: Aim) -> str:
        return self._random.choice((f" {text}", f"{text} ", f"  {text}  "))

    def _cut(self, text: str, aim: Aim) -> str:
        at = self._random.randint(0, len(text))
        return self._random.choice((text[:at], text[at:], text[:at] + text[at + 1 :]))

    def _repeated(self, text: str, aim: Aim) -> str:
        separator: str = self._random.choice([*_SEPARATOR.findall(text), " ", ""])
        piece: str = self._random.choice([text, *_SEPARATOR.split(text)])
        return text + separator + piece

    def _mixed(self, text: str, aim: Aim) -> str:
        """One part fewer, or one more."""
        pieces = re.split(r"(\W)", text)
        if len(pieces) < 3:
            return self._random.choice((text[:-1], text + text[-1:], text[::-1]))
        return self._random.choice(("".join(pieces[:-2]), text + "".join(pieces[-2:])))

    def _separated(self, text: str, aim: Aim) -> str:
        """An empty piece at the start, at the end or between two others."""
        separator: str = self._random.choice(_SEPARATOR.findall(text) or [" "])
        pieces = text.split(separator)
        at = self._random.choice((0, len(pieces) - 1, self._random.randrange(len(pieces))))
        pieces[at] = self._random.choice(("", "", pieces[at] + separator, separator + pieces[at]))
        return separator.join(pieces)

    def _whole(self, text: str, aim: Aim) -> str:
        return self._random.choice(_WHOLE_TEXTS)

    def _other_character(self, text: str, aim: Aim) -> str:
        at = self._random.randint(0, max(len(text) - 1, 0))
        alphabet = _alphabet(text[at : at + 1])
        return text[:at] + self._random.choice(alphabet) + text[at + 1 :]

    def _other_run(self, text: str, aim: Aim) -> str:
        """Other digits for some digits, or other letters for some letters."""
        random, runs = self._random, list(_RUN.finditer(text))
        if not runs:
            return text + "a"
        run = random.choice(runs)
        width = len(run[0])
        options = ["".join(random.choices(_alphabet(run[0]), k=size)) for size in (width, width, random.randint(1, 6))]
        if run[0].isdigit():
            number = str(abs(int(random.choice((aim.target(random), random.randint(0, 12))))))
            options += [number, number.zfill(width), "0" * width, "9" * width, "0" + run[0][1:], "10"]
        return text[: run.start()] + random.choice(options) + text[run.end() :]


def _alphabet(model: str) -> str:
    if model.isdigit():
        return digits
    if model.isupper():
        return ascii_uppercase
    return ascii_lowercase
