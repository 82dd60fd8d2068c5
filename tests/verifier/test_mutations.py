from itertools import islice

import pytest

from likewise.project.plan import Span
from likewise.spec.claims import Spec
from likewise.verifier.source.source_file import Source
from likewise.verifier.source.split import split_problems
from likewise.verifier.strength.mutations import logic_lines, mutations
from likewise.verifier.strength.sampling import sample
from tests.support.ports import make_oracle, project_files


def changes(path, code):
    return {(each.before, each.after) for each in mutations(Source(path, code.encode()))}


@pytest.mark.parametrize(
    ("path", "code", "expected"),
    [
        (
            "Rate.pm",
            "return $n * 0.15 if $n >= 10 && $tier eq 'gold';",
            {("*", "/"), ("0.15", "0.16"), (">=", ">"), ("10", "9"), ("&&", "||"), ("eq", "ne"), ("'gold'", "'Xgold'")},
        ),
        (
            "q.sql",
            "SELECT SUM(a) * 1.5 FROM t LEFT JOIN u ON x <> y WHERE d >= '2024-02-29' AND s = 'ok'",
            {("1.5", "1.6"), ("LEFT", "INNER"), ("<>", "="), ("AND", "OR"), ("'2024-02-29'", "'2024-03-01'")},
        ),
        ("a.js", "const f = (n) => n === 3 || !n.ok ? n + 1 : true;", {("===", "!=="), ("!", ""), ("true", "false")}),
        ("a.py", "x = n // 2 if n <= 5 and not ok else True", {("//", "*"), ("<=", "<"), ("True", "False")}),
        ("a.rb", "def f(n)\n  n > 5\nend", {(">", ">="), ("5", "6")}),
        ("A.java", "class A { int f(int n) { return n - 7; } }", {("-", "+"), ("7", "8")}),
        ("Page.vue", "<template><p/></template>\n<script>\nlet a = n > 5\n</script>", {(">", ">="), ("5", "4")}),
        ("run", "#!/usr/bin/env python3\nx = n > 5", {(">", ">=")}),
        ("rule.homegrown", "IF N > 5 THEN", {(">", ">="), ("5", "6")}),
        ("a.js", "if (member) go();", {("(", "(!")}),
    ],
)
def test_comparisons_constants_operators_and_strings_are_mutated(path, code, expected):
    assert expected <= changes(path, code)


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("A.pm", "package A;\n# 1 + 2 > 3\n\n=head1 X\n\n4 > 5\n\n=cut\n\n1;\n__END__\n6 + 7\n"),
        ("A.pm", "package A;\n\n=pod\n\n4 > 5 and no cut follows\n"),
        ("q.sql", "-- 1 + 2\n/* a > 3\n or 4 */ SELECT t.*, COUNT(*) FROM t"),
        ("a.js", "// 1 + 2\n/* a > 3 */\nconst fs = require('fs');\nconsole.log('at', 4);"),
        ("a.py", 'def f(*args):\n    """1 + 2 > 3"""\n    return refuse("too much of it")  # 4 > 5\n'),
        ("Page.vue", '<p class="a"><!-- 1 > 2 --></p>\n<style>p { margin: 3px }</style>'),
        ("notes.md", "if n > 5"),
    ],
)
def test_comments_pod_imports_and_messages_are_never_mutated(path, code):
    assert changes(path, code) == set()


def test_a_perl_module_is_not_read_as_promela():
    assert Source("Rate.pm", b"sub f { 1 }").language == "perl"


def test_perl_division_and_short_hash_keys_do_not_hide_the_code_after_them():
    code = "my $v = $a / 2 + $h{y} / 3 - $in->{q} % 4;\nmy %h = (s => 5, y => 6);\n# 7 / 8\n"
    assert {before for before, _ in changes("A.pm", code)} == {"/", "+", "-", "%", "2", "3", "4", "5", "6"}


def test_a_boundary_that_no_input_could_tell_apart_is_not_moved():
    assert (">", ">=") not in changes("a.py", "if n > cap:\n    n = cap\n")
    assert (">", ">=") in changes("a.py", "if n > cap:\n    n = 0\n")


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-8-sig"])
def test_a_mutant_differs_by_its_token_alone_whatever_the_encoding(encoding):
    code = "my $名 = 7; # 满十件打折\r\nreturn '折扣' if $n > 10;\r\n"
    source = Source("A.pm", code.encode(encoding))
    edited = {source.edited(each.start, each.before, each.after) for each in mutations(source)}
    assert {code.replace("10", "11").encode(encoding), code.replace("7", "8").encode(encoding)} <= edited


def test_a_binary_file_has_no_mutants():
    assert mutations(Source("a.py", b"x = 1 > 2\n" + bytes(range(4)) * 50)) == []


def test_a_substitution_is_negated_only_where_its_result_is_used():
    negated = ("=~", "!~")
    assert negated not in changes("A.pm", "$line =~ s/^a//;\n($copy = $1) =~ tr/a/b/;\n")
    assert negated in changes("A.pm", "go() if $line =~ s/^a//;\n")
    assert negated in changes("A.pm", "$line =~ /^a/;\n")


def edits(path, code):
    source = Source(path, code.encode())
    return {source.edited(each.start, each.before, each.after).decode() for each in mutations(source)}


@pytest.mark.parametrize(
    ("path", "code", "gone", "left"),
    [
        ("q.sql", "SELECT SUM(c) FROM t\nWHERE status = 'paid'\nGROUP BY r", "status = 'paid'", "1 = 1"),
        ("q.sql", "SELECT a FROM t WHERE d BETWEEN 1 AND 5\n  AND b", "d BETWEEN 1 AND 5", "1 = 1"),
        ("q.sql", "SELECT COALESCE(SUM(a), 0) FROM t", "COALESCE(SUM(a), 0)", "(SUM(a))"),
        ("q.sql", "BEGIN\r\n  UPDATE t\r\n  SET a = b;\r\nEND;\r\n", "UPDATE t\r\n  SET a = b;", ""),
        ("a.py", "def f(names):\n    return sorted(set(names))\n", "set(names)", "(names)"),
        ("a.py", "def f(names):\n    return sorted(set(names))\n", "sorted(set(names))", "(set(names))"),
        ("a.py", "x = [n for n in ns if n.paid]\n", "n.paid", "True"),
        ("a.py", "ok = g(a, 'x or y') and not b\n", "g(a, 'x or y')", "True"),
        ("a.py", "def f(ns):\n    ns.sort(\n        key=g)\n    return ns\n", "ns.sort(\n        key=g)", "pass"),
        ("a.py", "def f(a):\n    fee = g()\n    if a:\n        fee = h()\n", "fee = h()", "pass"),
        ("a.js", "if (a.vip || n > max) go();", "a.vip", "false"),
        ("a.js", "const s = name.trim().length;", ".trim()", ""),
        ("a.ts", "function f(xs: string[]) {\n  xs.push(tax)\n  return xs\n}", "xs.push(tax)", ";"),
        ("A.pm", "sub f {\n    $total += $fee if $late;\n}", "$total += $fee if $late;", ";"),
        ("A.pm", "my @ids = sort { $a <=> $b } @given;", "sort { $a <=> $b }", ""),
        ("A.pm", "return 0 if $open and $late;", "$open", "1"),
        ("A.java", "class A { int f(int n) {\n  return Math.max(0, n);\n} }", "Math.max(0, n)", "(n)"),
        ("A.java", "class A { void f() {\n  seen.add(id);\n} }", "seen.add(id);", ";"),
        ("a.php", "<?php\nif ($o->paid && $n) {\n  $t .= $s;\n}", "$o->paid", "true"),
        ("a.php", "<?php\nif ($o->paid && $n) {\n  $t .= $s;\n}", "$t .= $s;", ";"),
    ],
)
def test_a_predicate_a_statement_or_a_call_is_deleted(path, code, gone, left):
    assert code.replace(gone, left) in edits(path, code)


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("a.py", 'def f(order):\n    qty = order["qty"]\n    self.best = g(qty)\n    return qty\n'),
        ("a.js", "function f(xs) {\n  const seen = new Set(xs);\n  return seen;\n}"),
        ("A.java", "interface A {\n  int round(int n);\n}"),
    ],
)
def test_no_mutant_is_made_that_could_only_crash(path, code):
    assert changes(path, code) == set()


def test_the_step_of_a_loop_is_not_deleted_since_that_only_hangs():
    found = changes("a.py", "def f(n, t):\n    while n:\n        t += n\n        n -= t\n")
    assert [before for before, after in found if after == "pass"] == ["t += n"]


def test_two_mutants_on_one_line_have_their_own_columns():
    found = mutations(Source("a.py", b"y = 0\nx = a + b + c\n"))
    assert [(each.line, each.column) for each in found if each.before == "+"] == [(2, 7), (2, 11)]


def test_no_string_is_changed_twice_while_other_code_is_untouched(tmp_path):
    code = "".join(f"{name} = g('2024-01-01')\n" for name in "abcdefgh") + "x = a * b + c - d if e > f else h\n"
    oracle = make_oracle(tmp_path, project_files(files={"legacy/pricing.py": code}))
    first = [each.before for each in islice(sample(oracle.project, oracle.task, Spec(), oracle.base), 5)]
    assert len(set(first)) == 5


PROCEDURE = "IF a > 1 THEN\n  b := 2;\n\n  c := 3;\nEND IF;\nCASE a WHEN 1 THEN d := 4;\nEND CASE;\n"


def test_the_end_of_a_block_is_no_logic():
    assert logic_lines(Source("p.sql", PROCEDURE.encode())) == {1, 2, 4, 6}


def test_a_plan_need_not_give_blank_lines_to_a_task(tmp_path):
    oracle = make_oracle(tmp_path, project_files(files={"legacy/p.sql": PROCEDURE}))
    whole = oracle.task.model_copy(update={"source": ["legacy/p.sql"]})

    def problems(*ranges):
        lines = [Span(path="legacy/p.sql", first=first, last=last) for first, last in ranges]
        return split_problems(whole, [whole.model_copy(update={"lines": lines})], [], oracle.base)

    assert problems((1, 2), (4, 4), (6, 6)) == []
    assert problems((1, 2), (6, 6)) == ["These lines hold logic and belong to no task: legacy/p.sql:4-4."]


def test_a_refusal_is_deleted_whole_and_never_reworded():
    assert changes("a.py", 'def f():\n    raise Refused("too much")\n') == {('raise Refused("too much")', "pass")}
