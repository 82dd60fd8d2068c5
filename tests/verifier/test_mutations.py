import pytest

from likewise.verifier.source.source_file import Source
from likewise.verifier.strength.mutations import mutations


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
        ("a.py", 'def f(*args):\n    """1 + 2 > 3"""\n    raise Refused("too much of it")  # 4 > 5\n'),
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
