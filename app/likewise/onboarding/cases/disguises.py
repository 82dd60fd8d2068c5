"""Another value of the same form. It depends on the value and a secret key alone, so equal values stay equal."""

import base64
import binascii
import hmac
import re
import string
from random import Random

EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@(?:[\w-]{1,63}\.){1,5}[A-Za-z]{2,20}\b")
_OCTET = r"(?:25[0-5]|2[0-4]\d|1?\d?\d)"
IP_ADDRESS = re.compile(rf"(?<![\w./])(?:{_OCTET}\.){{3}}{_OCTET}(?!\.?\w)", re.ASCII)
CARD = re.compile(r"(?<![\w.-])(?:4\d|5[1-5]|2[2-7]|3[457]|6[025])\d\d(?:[ -]?\d){11,12}(?!\.?\w|-)", re.ASCII)
IBAN = re.compile(r"\b[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?\b", re.ASCII)
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ].*)?|\d\d?[./-]\d\d?[./-]\d{4}", re.ASCII)
_SCHEME = re.compile(r"(?i)(bearer|basic|token|digest|apikey) (.+)")
_HEX = re.compile(r"(?=.*\d)[0-9a-fA-F-]{8,}")
_WIDE_ALPHABETS = ("àáâäçèéêëíîïñóôöùúûü", "αβγδεζηθικλμνξπρστυφ", "бвгдежзиклмнпрстфхцч", "山川田中木林森石花月星海")


def is_card(text: str) -> bool:
    return bool(CARD.fullmatch(text)) and _luhn(re.sub(r"\D", "", text)) == 0


def is_iban(text: str) -> bool:
    return bool(IBAN.fullmatch(text)) and _modulo_97(text) == 1


def _luhn(digits: str) -> int:
    return sum(sum(divmod(int(digit) * (1 + at % 2), 10)) for at, digit in enumerate(reversed(digits))) % 10


def _modulo_97(iban: str) -> int:
    plain = iban.replace(" ", "")
    return int("".join(str(int(character, 36)) for character in plain[4:] + plain[:4])) % 97


class Disguises:
    def __init__(self, key: bytes) -> None:
        self._key = key

    def of(self, value: str) -> str:
        """What old code checks stays valid: a check digit, a date, an address's parts."""
        if EMAIL.fullmatch(value):
            name, dot, top_level = value.rpartition(".")
            return self._scrambled(name) + dot + top_level
        if is_card(value):
            start = value[:2] + self._scrambled(value[:-1])[2:]
            return start + str(-_luhn(re.sub(r"\D", "", start) + "0") % 10)
        if is_iban(value):
            account = self._scrambled(value[4:])
            return f"{value[:2]}{98 - _modulo_97(f'{value[:2]}00{account}'):02}{account}"
        if IP_ADDRESS.fullmatch(value):
            random, ranges = self._random(value), {1: (1, 9), 2: (10, 99), 3: (100, 254)}
            return ".".join(str(random.randint(*ranges[len(octet)])) for octet in value.split("."))
        if _DATE.fullmatch(value):
            return self._date(value)
        if scheme := _SCHEME.fullmatch(value):
            return f"{scheme[1]} {self._credentials(scheme[1], scheme[2])}"
        return self._scrambled(value)

    def _credentials(self, scheme: str, value: str) -> str:
        if scheme.lower() != "basic":
            return self.of(value)
        try:
            user, _, password = base64.b64decode(value, validate=True).decode().partition(":")
        except (binascii.Error, ValueError):
            return self.of(value)
        return base64.b64encode(f"{self.of(user)}:{self.of(password)}".encode()).decode()

    def _date(self, value: str) -> str:
        """Within its year. Day and month stay below 13, which is a date whichever comes first."""
        random = self._random(value)

        def other(part: re.Match[str]) -> str:
            choices = [f"{number:0{len(part[0])}}" for number in range(1, 13) if number != int(part[0])]
            return random.choice([choice for choice in choices if len(choice) == len(part[0])])

        return re.sub(r"(?<!\d)\d\d?(?!\d)", other, value, count=2)

    def _scrambled(self, value: str) -> str:
        random = self._random(value)
        letters = "abcdef" if _HEX.fullmatch(value) else string.ascii_lowercase
        for _ in range(20):
            made = "".join(_alike(value, at, letters, random) for at in range(len(value)))
            if made != value:
                break
        return made

    def _random(self, value: str) -> Random:
        # Ann@x.org and ann@x.org come out as one name in two spellings, and so do a number's spacings.
        plain = re.sub(r"[\s-]", "", value.lower())
        return Random(hmac.digest(self._key, plain.encode(errors="surrogatepass"), "sha256"))


def _alike(value: str, at: int, letters: str, random: Random) -> str:
    character = value[at]
    if character.isdigit():
        if value[:at].strip("+-( ") or len(value) == 1:
            return random.choice(string.digits)
        leading = random.choice("123456789")
        return "0" if character == "0" else leading
    if not character.isalpha():
        return character
    if not character.isascii():
        letters = min(_WIDE_ALPHABETS, key=lambda alphabet: abs(ord(alphabet[0]) - ord(character.lower()[0])))
    letter = random.choice(letters)
    return letter.upper() if character.isupper() else letter
