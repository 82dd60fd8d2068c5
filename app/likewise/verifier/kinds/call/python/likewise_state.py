# mypy: ignore-errors
# ruff: noqa
"""Notice that a call changed what the project's modules hold. It takes microseconds, where a fork takes a thousand."""

import gc
import operator
import os
import sys
import types

_ROOT = os.getcwd() + "/"
_MOST_WATCHED = 20000  # past this, forking for every case is quicker
_CLASSES = (type, getattr(types, "ClassType", type))
# By the module or the name of the class: values that cannot change, or whose changes reach no answer.
_SETTLED_MODULES = {"re", "_sre", "typing", "logging", "__future__", "decimal", "datetime", "fractions", "pathlib"}
_SETTLED_MODULES |= {"uuid", "zoneinfo", "_struct", "operator", "_abc"}
_SETTLED = {"NoneType", "bool", "int", "long", "float", "complex", "str", "unicode", "bytes", "range", "xrange"}
_SETTLED |= {"module", "code", "lock", "RLock", "GenericAlias", "UnionType", "_tuplegetter", "ellipsis"}
_SETTLED |= {"member_descriptor", "getset_descriptor", "method_descriptor", "wrapper_descriptor"}
# Built-in classes whose whole state the garbage collector sees. An iterator's or an array's it does not.
_TRANSPARENT = {"object", "dict", "list", "set", "frozenset", "tuple", "deque", "defaultdict", "OrderedDict", "cell"}
_TRANSPARENT |= {"method", "instancemethod", "instance", "property", "staticmethod", "classmethod", "mappingproxy"}
_TRANSPARENT |= {"partial", "_lru_cache_wrapper", "int", "str", "float"}


def is_project_file(path):
    path = os.path.abspath(path)
    return path.startswith(_ROOT) and "-packages/" not in path


def is_project_module(module):
    fields = getattr(module, "__dict__", {})
    paths = [fields["__file__"]] if fields.get("__file__") else fields.get("__path__") or ()
    return any(map(is_project_file, paths))


def built_in_base(kind):
    """The nearest class that is written in C."""
    for base in kind.__mro__:
        is_made_at_run_time = base.__flags__ & 512
        if not is_made_at_run_time or isinstance(vars(base).get("__new__"), types.BuiltinFunctionType):
            return base


class _Unwatchable(Exception):
    pass


class State:
    def __init__(self):
        self._decimals = sys.modules["decimal"].getcontext().copy() if "decimal" in sys.modules else None
        self._folder = os.getcwd()
        try:
            self._holders = _Walk().holders
        except _Unwatchable:
            self._holders = None

    def begin(self):
        """In a new worker. It gives the names of the modules that are loaded."""
        self._modules = len(sys.modules)
        self._held = gc.get_referents(*self._holders or ())
        return set(sys.modules)

    def reset(self):
        """What libraries keep for the code."""
        decimal, numpy_random = sys.modules.get("decimal"), sys.modules.get("numpy.random")
        if decimal and hasattr(decimal, "setcontext"):
            decimal.setcontext((self._decimals or decimal.DefaultContext).copy())
        if numpy_random:
            numpy_random.seed(1)

    def has_changed(self):
        if self._holders is None or len(sys.modules) != self._modules or os.getcwd() != self._folder:
            return True
        held = gc.get_referents(*self._holders)
        return len(held) != len(self._held) or not all(map(operator.is_, held, self._held))


class _Walk:
    """Finds every container that the project's modules can reach."""

    def __init__(self):
        self.holders = []
        self._seen = {}
        self._waiting = []
        self._count = 0
        self._fence = [object()]  # between two holders, so that an item that moves to the next one shows
        self._hold(getattr(os.environ, "_data", getattr(os.environ, "data", {})), ())
        for module in list(sys.modules.values()):
            if is_project_module(module):
                self._namespace(vars(module))
        while self._waiting:
            self._visit(self._waiting.pop())

    def _hold(self, holder, inside):
        self.holders += [holder, self._fence]
        self._waiting += inside
        self._count += len(inside) + 1
        if self._count > _MOST_WATCHED:
            raise _Unwatchable

    def _namespace(self, fields):
        named = [(str(name)[:2] == "__" == str(name)[-2:], value) for name, value in fields.items()]
        self._hold(fields, [value for special, value in named if not special or isinstance(value, types.FunctionType)])

    def _visit(self, value):
        kind = type(value)
        if id(value) in self._seen or kind.__name__ in _SETTLED or kind.__module__.split(".")[0] in _SETTLED_MODULES:
            return
        self._seen[id(value)] = value
        if issubclass(kind, _CLASSES):
            if is_project_module(sys.modules.get(value.__module__)):
                fields = vars(value)
                self._namespace(fields if isinstance(fields, dict) else gc.get_referents(fields)[0])
                self._waiting += value.__bases__
        elif kind is types.FunctionType:
            self._function(value)
        elif kind is types.BuiltinFunctionType:
            self._waiting.append(value.__self__)
        elif built_in_base(kind).__name__ in _TRANSPARENT:
            self._hold(value, gc.get_referents(value))
        else:
            raise _Unwatchable

    def _function(self, function):
        if is_project_file(function.__code__.co_filename) or is_project_module(sys.modules.get(function.__module__)):
            defaults = [function.__defaults__, getattr(function, "__kwdefaults__", None)]
            self._waiting += defaults + [vars(function)] + list(function.__closure__ or ())
