"""What an error is compared as. Each language's runner applies these tables, in this order.

1. An error of `_FAULTS` shows code that is incomplete, so the case is a fault.
2. The side's `errors` may name its class, a class that it extends, or the start of its message.
3. An error of `_CRASHES` that no `raise` or `throw` of the project made is a crash, which agrees with no refusal.
4. Between two languages, a built-in class is compared as its family. Any other class is compared by its name.
"""

from collections.abc import Mapping

_FAULTS = {
    "Python": ["ImportError", "NameError", "MemoryError"],
    "JavaScript": ["ReferenceError", "MODULE_NOT_FOUND", "ERR_MODULE_NOT_FOUND"],
    "Perl": ["undefined"],
    "PHP": ["undefined", "CompileError"],
    "Java": ["NoClassDefFoundError", "ClassNotFoundException", "IncompatibleClassChangeError", "OutOfMemoryError"],
}
_CRASHES = {
    "Python": ["TypeError", "AttributeError", "UnboundLocalError", "RecursionError", "RuntimeError"],
    "JavaScript": ["TypeError", "Error", "StackOverflow"],
    "Perl": ["runtime"],
    "PHP": ["TypeError", "Error", "ArgumentCountError", "UnhandledMatchError"],
    "Java": ["NullPointerException", "ClassCastException", "StackOverflowError", "ConcurrentModificationException"],
}
_FAMILIES = {
    "refused": [
        *("Exception", "Error", "die", "RuntimeError", "RuntimeException", "AssertionError", "LogicException"),
        *("ValueError", "RangeError", "IllegalArgumentException", "IllegalStateException", "InvalidArgumentException"),
        *("DomainException", "RangeException", "LengthException", "OutOfRangeException", "UnexpectedValueException"),
        *("NumberFormatException", "DateTimeException", "DateTimeParseException", "InvalidOperation"),
        *("JSONDecodeError", "JsonException", "SyntaxError"),
    ],
    "not found": [
        *("LookupError", "KeyError", "IndexError", "NoSuchElementException", "OutOfBoundsException"),
        *("IndexOutOfBoundsException", "ArrayIndexOutOfBoundsException", "StringIndexOutOfBoundsException"),
    ],
    "arithmetic": [
        *("ArithmeticError", "ArithmeticException", "ZeroDivisionError", "DivisionByZeroError", "DivisionByZero"),
        "OverflowError",
    ],
}


def error_options(language: str, own: Mapping[str, str], *, mixed: bool) -> dict[str, object]:
    """`mixed` says that the other side is in another language. `%s` in `crash` is the class."""
    options: dict[str, object] = {"faults": _FAULTS[language], "crashes": _CRASHES[language], "errors": [*own.items()]}
    if not mixed:
        return options | {"crash": "%s (crash)", "families": {}}
    families = {name: family for family, names in _FAMILIES.items() for name in names}
    return options | {"crash": "crash", "families": families}
