# mypy: ignore-errors
# ruff: noqa
"""Python's values to JSON and back. What cannot be seen whole is refused, never cut down."""

import binascii
import datetime
import json
import sys
from itertools import islice
from json.encoder import encode_basestring_ascii as string

from likewise_state import built_in_base, is_project_module

TEXT = type(b"".decode("ascii"))
INTEGERS = (int, type(2**64))
_DEEPEST = 90
_MOST_ITEMS = 10**6
_AS_TEXT = ("uuid", "pathlib", "fractions", "ipaddress")
getattr(sys, "set_int_max_str_digits", int)(0)


class Unusable(Exception):
    """The case is a fault, for this reason."""


def _moment(text):
    if hasattr(datetime.datetime, "fromisoformat"):
        return datetime.datetime.fromisoformat(text.replace("Z", "+00:00"))
    return datetime.datetime.strptime(text.rstrip("Z"), "%Y-%m-%dT%H:%M:%S" + ".%f" * ("." in text))


_TYPED = {
    "$decimal": lambda digits: __import__("decimal").Decimal(str(digits)),
    "$date": lambda text: datetime.date(*map(int, text.split("-"))),
    "$datetime": _moment,
    "$bytes": binascii.a2b_base64,
    "$set": lambda items: {tuple(item) if isinstance(item, list) else item for item in items},
}


def _typed(value):
    if isinstance(value, list):
        return [_typed(item) for item in value]
    if isinstance(value, dict):
        fields = {_typed(key): _typed(item) for key, item in value.items()}
        for key in fields:
            if len(fields) == 1 and key in _TYPED:
                try:
                    return _TYPED[key](fields[key])
                except Exception:
                    raise Unusable("%s is no valid %s." % (json.dumps(value[key]), key))
        return fields
    # Python 2 code expects `str` wherever that can hold the text.
    if str is bytes and isinstance(value, TEXT) and all(each < "\x7f" for each in value):
        return str(value)
    return value


_decode = json.JSONDecoder().raw_decode


def read_case(line):
    case = _decode(line.decode("ascii"))[0]
    if str is bytes or b'"$' in line:
        return _typed(case)
    return case


def _number(digits):
    special = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity", "-nan": "NaN", "sna": "NaN"}
    for start, name in special.items() if "n" in digits.lower() else ():
        if digits.lower().startswith(start):
            return '{"$float":"%s"}' % name
    return digits


def _order(text):
    """The same in every language: numbers by value, then texts by code point, then the rest by their JSON."""
    if text[0] in "-0123456789":
        return 0, float(text), text
    if text[0] == '"':
        return 1, json.loads(text).encode("utf-8", "replace"), text
    return 2, 0, text


class Writer:
    def __init__(self, options):
        self._dates = options["dates"]
        self._mixed = options["mixed"]

    def text(self, value, depth=0):
        kind = type(value)
        if kind is TEXT:
            return string(value)
        if kind in INTEGERS:
            return str(value)
        if kind is float:
            return _number(repr(value))
        if value is None or kind is bool:
            return {None: "null", True: "true", False: "false"}[value]
        if depth > _DEEPEST:
            raise Unusable("The result holds itself, or is nested more than %d deep." % _DEEPEST)
        if kind is dict:
            return self._object(value.items(), depth)
        if kind is list or kind is tuple:
            return self._list(value, depth)
        return self._scalar(value, depth + 1) or self._table(value, depth + 1) or self._container(value, depth)

    def _list(self, items, depth):
        return "[%s]" % ",".join([self.text(item, depth + 1) for item in items])

    def _object(self, pairs, depth):
        """Keys that read alike, such as 1 and "1", make an answer that the verifier refuses."""
        texts = [(self.text(key, depth + 1), self.text(item, depth + 1)) for key, item in pairs]
        return "{%s}" % ",".join([(key if key[0] == '"' else string(key)) + ":" + item for key, item in texts])

    def _scalar(self, value, depth):
        names = [base.__name__ for base in type(value).__mro__]
        if "Enum" in names:
            return self.text(value.value, depth)
        if names[0] in ("NAType", "NaTType"):
            return "null"
        if "Decimal" in names:
            return _number(str(value))
        if isinstance(value, (bytes, bytearray, memoryview)):
            return _bytes(value)
        if isinstance(value, datetime.timedelta):
            return repr(value.total_seconds())
        if isinstance(value, datetime.datetime):
            return string(self._moment(value))
        if isinstance(value, (datetime.date, datetime.time)):
            return string(value.isoformat())
        if type(value).__module__.split(".")[0] in _AS_TEXT:
            return self.text(str(value))
        for base, exact in ((TEXT, TEXT().join), (float, float), (INTEGERS, int)):
            if isinstance(value, base):
                return self.text(exact(value))
        return None

    def _moment(self, value):
        offset = value.utcoffset()
        if self._dates == "instant" and offset:
            value, offset = value.replace(tzinfo=None) - offset, None
        if self._dates == "exact" or offset:
            return value.isoformat().replace("+00:00", "Z")
        return (value.replace(tzinfo=None).isoformat() + "Z").replace("T00:00:00Z", "")

    def _table(self, value, depth):
        libraries = {base.__module__.split(".")[0] for base in type(value).__mro__}
        if "numpy" in libraries and hasattr(value, "tolist"):
            if value.dtype.kind in "Mm":
                value = value.astype(value.dtype.name.split("[")[0] + "[us]")
            return self.text(value.tolist(), depth)
        if "pandas" in libraries and hasattr(value, "isna"):
            return self.text(self._of_pandas(value), depth)
        for method in ("to_dicts", "to_pylist", "to_list") if libraries & {"polars", "pyarrow"} else ():
            if hasattr(value, method):
                return self.text(getattr(value, method)(), depth)
        return None

    def _of_pandas(self, value):
        """A frame is a list of rows, and a series a list, or an object by its index."""
        if not hasattr(value, "iloc"):
            return _cells(value)
        index = value.index
        # Unnamed numbers are what is left of the rows' positions, which another language would not have.
        is_positions = index.names == [None] and index.dtype.kind in "iu" and self._mixed and value.ndim == 2
        has_index = any(index.names) or not (is_positions or list(index) == list(range(len(index))))
        if value.ndim == 1:
            return _Pairs(zip(list(index), _cells(value))) if has_index else _cells(value)
        names = list(value.columns)
        columns = [_cells(value.iloc[:, at]) for at in range(len(names))]
        for level, name in enumerate(index.names if has_index else ()):
            cells = _cells(index.get_level_values(level))
            if name not in names or columns[names.index(name)] != cells:
                names.append(name if name is not None and name not in names else "$index%s" % (level or ""))
                columns.append(cells)
        return [_Pairs(zip(names, row)) for row in zip(*columns)]

    def _container(self, value, depth):
        if isinstance(value, _Pairs):
            return self._object(value, depth)
        if isinstance(value, tuple) and hasattr(value, "_asdict"):
            return self._object(value._asdict().items(), depth)
        abc = sys.modules.get("_collections_abc") or __import__("collections")
        if isinstance(value, abc.Mapping):
            return self._object(value.items(), depth)
        if isinstance(value, abc.Set) and not isinstance(value, abc.MappingView):
            return "[%s]" % ",".join(sorted((self.text(item, depth + 1) for item in value), key=_order))
        if hasattr(value, "__anext__"):
            value = _awaited(value)
        if isinstance(value, (abc.Sequence, abc.Iterator, abc.MappingView)) or hasattr(value, "popleft"):
            # Each is written as it comes, since a generator may hand out one object again and again.
            texts = [self.text(item, depth + 1) for item in islice(value, _MOST_ITEMS + 1)]
            if len(texts) > _MOST_ITEMS:
                raise Unusable("The result has more than %d items." % _MOST_ITEMS)
            return "[%s]" % ",".join(texts)
        return self._object(_fields(value), depth)


class _Pairs(list):
    pass


def _cells(column):
    return [None if missing else cell for cell, missing in zip(column.tolist(), column.isna())]


def _bytes(value):
    if str is bytes and isinstance(value, str):
        try:
            return string(value.decode("utf-8"))
        except UnicodeError:
            pass
    return '{"$bytes":"%s"}' % binascii.b2a_base64(bytes(bytearray(value))).decode("ascii").strip()


def _awaited(generator):
    import asyncio

    loop = asyncio.new_event_loop()
    while True:
        try:
            yield loop.run_until_complete(generator.__anext__())
        except StopAsyncIteration:
            return


def _fields(value):
    """Of a class written in Python that keeps all in its fields. One of a library may keep more elsewhere."""
    kind = value.__class__
    bases = getattr(kind, "__mro__", [kind])
    is_ours = is_project_module(sys.modules.get(kind.__module__))
    is_plain = built_in_base(type(value)).__name__ in ("object", "instance")
    if kind.__name__ != "SimpleNamespace" and not (is_plain and (is_ours or hasattr(kind, "__dataclass_fields__"))):
        raise Unusable(
            "A %s.%s cannot be compared. Call a function that returns its values as plain data."
            % (kind.__module__, kind.__name__)
        )
    fields = dict(getattr(value, "__dict__", {}))
    for base in bases:
        for name, member in vars(base).items():
            if type(member).__name__ == "member_descriptor" and name[:2] != "__" and hasattr(value, name):
                fields[name] = getattr(value, name)
    return fields.items()
