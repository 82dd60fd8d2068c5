import pytest

from likewise.base.errors import BadInput
from likewise.project.loading import load_project
from likewise.project.plan import Span, TaskPlan
from likewise.spec.claims import Citation, Claim, Spec
from likewise.verifier.source.citations import ground, uncited
from likewise.verifier.spec_file import read_spec_file
from tests.support.old_code import spec_quoting, tree_of

CODE = """package Rate;
use strict;

sub rate {
    my ($qty) = @_;
    # A discount for every ten items.
    my $steps = int($qty / 5);
    return 0 if $qty > 100;    # too many

    return $steps * 2;
}

=head1 NOTES

return 7 if $qty > 3;

=cut

sub other {
    return $steps * 2;
}
1;
"""
CONFIG = """goal = "Move it"
source = ["Rate.pm"]
write = ["rate.py"]
spec = "specs/{task}.toml"
[verify]
old = "true"
new = "true"
cases = "cases.jsonl"
"""
TASK = TaskPlan(name="main", goal="Move it", source=["Rate.pm"], write=["rate.py"], cases="cases.jsonl")


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    files = {"Rate.pm": CODE, "notes.md": "The rate is 5 for all.", "likewise.toml": CONFIG}
    return tree_of(tmp_path_factory.mktemp("citations"), files)


def place(base, quote, path="Rate.pm"):
    [citation] = spec_quoting(base, path, quote).claims[0].citations
    return citation.first, citation.last


@pytest.mark.parametrize(
    ("quote", "lines"),
    [
        ("my $steps=int( $qty/5 );", (7, 7)),
        ("int($qty / 5);\r\n\treturn 0 if $qty > 100;", (7, 8)),
        ("# A discount for every ten items.\nmy $steps = int($qty / 5);", (7, 7)),
        ("return 0 if $qty > 100;\nreturn $steps * 2;", (8, 10)),
    ],
)
def test_a_quote_is_found_whatever_its_spacing(base, quote, lines):
    assert place(base, quote) == lines


@pytest.mark.parametrize(
    "quote",
    [
        "A discount for every ten items.",
        "100;    # too many",
        "return 7 if $qty > 3;",
        "int($qty / 10)",
        "return 0 if $qty > 10",
        "return",
        "}",
        "",
    ],
)
def test_a_comment_a_misquote_or_a_scrap_stays_inferred(base, quote):
    assert place(base, quote) == (None, None)


def test_a_document_or_a_missing_file_is_no_evidence(base):
    assert place(base, "The rate is 5 for all.", "notes.md") == (None, None)
    assert place(base, "int($qty / 5)", "Gone.pm") == (None, None)


def test_given_lines_and_blobs_are_never_trusted(base):
    given = [Citation(path="Rate.pm", quote=quote, first=1, last=99, blob="f00") for quote in ("made up", "$qty / 5")]
    [claim] = ground(Spec(claims=[Claim(id="c", text="A rule.", citations=given)]), base).claims
    assert [(each.first, each.last, each.blob) for each in claim.citations] == [
        (None, None, None),
        (7, 7, base.files()["Rate.pm"].blob),
    ]


def test_a_repeated_quote_is_taken_near_the_claims_other_quote(base):
    given = [Citation(path="Rate.pm", quote=quote) for quote in ("return $steps * 2;", "sub other {")]
    [claim] = ground(Spec(claims=[Claim(id="c", text="A rule.", citations=given)]), base).claims
    assert claim.citations[0].first == 20


@pytest.mark.parametrize(
    ("encoding", "word"), [("gbk", "满十件打折"), ("latin-1", "dégressif"), ("utf-16", "折扣"), ("utf-8-sig", "折扣")]
)
@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_legacy_encodings_and_line_ends_are_cited_correctly(base, encoding, word, ending):
    quote = f"return '{word}' if $qty > 10;"
    tree = base.with_files({"Old.pm": ending.join([f"# {word} \x0c page", "", quote, ""]).encode(encoding)})
    assert place(tree, quote, "Old.pm") == (3, 3)
    assert place(tree, f"# {word} page", "Old.pm") == (None, None)


def test_logic_that_no_claim_cites_is_listed(base):
    spec = spec_quoting(base, "Rate.pm", "int($qty / 5)")
    assert [(span.first, span.last) for span in uncited(spec, TASK, base)] == [(8, 10), (20, 20)]
    part = TASK.model_copy(update={"lines": [Span(path="Rate.pm", first=1, last=8)]})
    assert uncited(spec, part, base) == [Span(path="Rate.pm", first=8, last=8)]


def read(base, text):
    tree = base if text is None else base.with_files({"specs/main.toml": text.encode("utf-16")})
    project, [task] = load_project(tree, "likewise.toml")
    return read_spec_file(project, task, tree)


CLAIM = '[[claim]]\nid = "a"\ntext = "A rule."\n'


def test_a_users_spec_goes_through_the_same_checks(base):
    second = CLAIM.replace('"a"', '"b"') + "citations = [{ quote = 'every ten items' }]\n"
    question = '[[question]]\nid = "q"\ntext = "Five or ten?"\n'
    spec = read(base, CLAIM + "citations = [{ quote = 'int($qty / 5)' }]\n" + second + question)
    assert [claim.observed for claim in spec.claims] == [True, False]
    assert spec.questions[0].text == "Five or ten?"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (None, "which is not there"),
        ("summary = 'x'", r"no \[\[claim\]\]"),
        ("[[claim", "not valid TOML"),
        (CLAIM + CLAIM, "`a` is used 2 times"),
        (CLAIM + "citation = []", "Did you mean `citations`"),
        (CLAIM + "citations = [{ quote = 'x', first = 3 }]", "first` is not a key"),
        (CLAIM + "citations = [{ path = 'Gone.pm', quote = 'x' }]", "cites Gone.pm"),
        (CLAIM.replace("A rule.", " "), "give some text"),
    ],
)
def test_a_wrong_spec_file_is_refused_by_name(base, text, said):
    with pytest.raises(BadInput, match=said) as refusal:
        read(base, text)
    assert "specs/main.toml" in str(refusal.value)


def test_a_regular_expression_with_no_word_in_it_is_a_quote_and_closing_brackets_are_not(tmp_path):
    code = "sub cut {\n  if ($x) { if ($y) { f([g({ a => [h(\n    /(?!^)(?=[\"'])/\n  )]})]); }}\n}\n1;\n"
    base = tree_of(tmp_path, {"Rate.pm": code})
    assert place(base, "(?!^)(?=[\"'])") == (3, 3)
    assert place(base, "/ )]})]); }} }") == (None, None)
