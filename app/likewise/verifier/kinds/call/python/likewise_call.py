# mypy: ignore-errors
# ruff: noqa
"""Answer cases by calling a Python function. This runs in the project's interpreter, which may be 2.7.

The code is loaded once, and a forked worker answers cases until one of them changes the code's state. The next
worker is forked from the process that has run none.
"""

import json
import marshal
import os
import re
import sys
import types

import sitecustomize
from likewise_state import State, is_project_file, is_project_module
from likewise_values import Unusable, Writer, read_case, string

OPTIONS = json.loads(sys.argv.pop())
CASES, ANSWERS = 3, 4
RAISE_VARARGS = 130  # until Python 3.13
text = Writer(OPTIONS).text


def load():
    path = os.path.abspath(OPTIONS["file"] if str is not bytes else OPTIONS["file"].encode("utf-8"))
    if not os.path.exists(path):
        sys.exit("%s is not there yet." % OPTIONS["file"])
    with open(path, "rb") as file:
        source = file.read()
    root, names = os.path.dirname(path), [os.path.basename(path)[:-3]]
    relative = re.search(b"(?m)^\\s*from\\s+\\.", source) is not None
    while root != os.getcwd() and (os.path.exists(root + "/__init__.py") or (relative and len(names) == 1)):
        root, package = os.path.split(root)
        names.insert(0, package)
    sys.path[:1] = [root, os.getcwd()]
    sys.argv[:] = [path]
    if len(names) > 1:
        sys.path.append(os.path.dirname(path))
        name = ".".join(names).replace(".__init__", "")
        __import__(name)
        return sys.modules[name]
    module = types.ModuleType(names[0])
    module.__file__ = path
    # A file called random.py must not take the place of that module.
    if sys.modules.setdefault(names[0], module) is not module:
        module.__name__ += "_"
        sys.modules[module.__name__] = module
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return module


def plain_name(name):
    return name.replace("_", "").lower()


def find(module, name):
    found = module
    for part in re.split("[.:]+", name):
        if part not in dir(found):
            alike = [each for each in dir(found) if plain_name(each) == plain_name(part) and each[0] != "_"]
            if not alike:
                raise Unusable("%s has no function `%s`." % (OPTIONS["file"], name))
            part = alike[0]
        if isinstance(found, (type, getattr(types, "ClassType", type))):
            declared = [vars(base)[part] for base in getattr(found, "__mro__", [found]) if part in vars(base)]
            if not declared or not isinstance(declared[0], (staticmethod, classmethod)):
                found = found()
        found = getattr(found, part)
    return found


def by_name(function, named, positional):
    """The keyword arguments, or None if the function takes the whole object as its one argument."""
    inner = function
    while hasattr(inner, "__wrapped__"):
        inner = inner.__wrapped__
    code = getattr(inner, "__code__", None)
    if code is None:
        return named
    is_bound = getattr(function, "__self__", None) is not None
    names = code.co_varnames[is_bound : code.co_argcount + getattr(code, "co_kwonlyargcount", 0)]
    if named and all(key in names for key in named):
        return named
    spelled = {plain_name(name): name for name in names}
    required = code.co_argcount - is_bound - len(inner.__defaults__ or ())
    if not positional and not any(plain_name(key) in spelled for key in named):
        takes_any_name = code.co_flags & 8
        if required == 1 or (named and len(names) == 1 and not takes_any_name):
            return None
    return {spelled.get(plain_name(key), key): value for key, value in named.items()}


def prepare(module, given):
    """The function and its arguments. They are the very objects that `given` holds."""
    if not isinstance(given, dict):
        raise Unusable('An input is {"args": [...]}, or an object of named arguments.')
    name = OPTIONS["function"]
    if name == "*":
        name = given.pop("call", None)
        if not hasattr(name, "split"):
            raise Unusable('With `*` for a function, an input names one: {"call": "name", "args": [...]}.')
    function = vars(module).get(name) or find(module, name)
    args, named = [], given
    if isinstance(given.get("args"), list) or isinstance(given.get("kwargs"), dict):
        named = dict(given)
        args = named.pop("args", [])
        named.update(named.pop("kwargs", {}))
        if not named:
            return function, args, named
    keywords = by_name(function, named, args)
    if keywords is None:
        return function, [named], {}
    return function, args, keywords


def call(function, args, keywords):
    result = function(*args, **keywords)
    if hasattr(result, "__await__"):
        import asyncio

        result = asyncio.new_event_loop().run_until_complete(result)
    return text(result)


def was_thrown(trace):
    """Whether a `raise` or an `assert` in the project's own code made the error."""
    code, raising = trace.tb_frame.f_code, RAISE_VARARGS
    if sys.version_info >= (3, 13):
        raising = __import__("opcode").opmap["RAISE_VARARGS"]
    return is_project_file(code.co_filename) and bytearray(code.co_code)[trace.tb_lasti] == raising


def error_of(error, trace):
    """See error_kinds.py."""
    while trace.tb_next:
        trace = trace.tb_next
    names = [base.__name__ for base in getattr(error.__class__, "__mro__", [error.__class__])]
    try:
        message = str(error)
    except UnicodeError:
        message = repr(error)
    if isinstance(message, bytes):
        message = message.decode("utf-8", "replace")
    if names[0] == "TypeError" and trace.tb_frame.f_code is call.__code__:
        raise Unusable("The input does not fit the function: %s." % message)
    if names[0] != "UnboundLocalError" and set(names).intersection(OPTIONS["faults"]):
        raise Unusable("%s: %s" % (names[0], message))
    thrown = was_thrown(trace) or names[0] == "SystemExit"
    mapped = [kind for name in names for key, kind in OPTIONS["errors"] if key == name]
    mapped = [kind for key, kind in OPTIONS["errors"] if message.startswith(key)] + mapped
    if mapped:
        kind = mapped[0]
    elif names[0] == "SystemExit":
        kind = "exit"
    elif names[0] in OPTIONS["crashes"] and not thrown:
        kind = OPTIONS["crash"].replace("%s", names[0])
    else:
        kind = OPTIONS["families"].get(names[0], names[0])
    return {"kind": kind, "message": message[:2000], "thrown": thrown}


def answer(module, line, given):
    """The answer's fields, as text."""
    function, args, keywords = prepare(module, given)
    before = repr(given)
    error = None
    try:
        output = call(function, args, keywords)
    except Unusable:
        raise
    except BaseException as raised:
        error = error_of(raised, sys.exc_info()[2])
    if repr(given) != before:
        first = read_case(line)["input"]
        if OPTIONS["function"] == "*":
            del first["call"]
        if json.loads(text(first)) != json.loads(text(given)):
            outcome = '"raised":' + string(error["kind"]) if error else '"returned":' + output
            return '"output":{%s,"changed_args":%s}' % (outcome, text(given))
    if error:
        return '"error":' + json.dumps(error)
    return '"output":' + output


def reply(module, line):
    try:
        case = read_case(line)
        fields = answer(module, line, case["input"])
    except Exception as error:
        case = json.loads(line.decode("ascii"))
        fields = '"fault":' + json.dumps(error.args[0] if isinstance(error, Unusable) else repr(error))
    return ('{"id":%s,%s}\n' % (string(case["id"]), fields)).encode("ascii")


def send(data):
    while data:
        data = data[os.write(ANSWERS, data) :]


def work(module, state, unread):
    """Answer until the state has changed, and give the last answer and what was read beyond it, or None at the end.

    That answer is sent once the worker has gone, and its connections and locks with it.
    """
    start = 0
    while True:
        end = unread.find(b"\n", start)
        if end < 0:
            more = os.read(CASES, 65536)
            if not more:
                return b"", None
            unread, start = unread[start:] + more, 0
            continue
        sitecustomize.reset()
        state.reset()
        data = reply(module or load(), unread[start:end])
        start = end + 1
        if module is None or state.has_changed():
            return data, unread[start:]
        send(data)


def worker(module, state, unread, report):
    """It also names the libraries that it imported, so that the next worker need not."""
    status = 1
    try:
        known = state.begin()
        last, unread = work(module, state, unread)
        imported = [name for name, each in sys.modules.items() if name not in known and not is_project_module(each)]
        with os.fdopen(report, "wb") as file:
            file.write(marshal.dumps((last, unread, imported)))
        status = 0
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        sys.stdout.flush()
        os._exit(status)


def main():
    # With a database each case loads the code anew, so that no connection outlives its case.
    module = None if OPTIONS["reload"] else load()
    state, unread = State(), b""
    while unread is not None:
        sys.stdout.flush()
        reports, report = os.pipe()
        pid = os.fork()
        if not pid:
            worker(module, state, unread, report)
        os.close(report)
        with os.fdopen(reports, "rb") as file:
            try:
                last, unread, imported = marshal.load(file)
            except EOFError:
                sys.exit("The code ended its process (wait status %d)." % os.waitpid(pid, 0)[1])
        os.waitpid(pid, 0)
        send(last)
        for name in imported if unread is not None else ():
            try:
                __import__(name)
            except Exception:
                continue  # not every entry of sys.modules can be imported by its name
    os._exit(0)


main()
