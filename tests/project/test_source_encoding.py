import pytest

from likewise.base.errors import BadInput
from likewise.project.loading import load_project
from likewise.verifier.spec_file import read_spec_file
from likewise.verifier.verify import verify
from tests.support.benches import FEE, fee_files
from tests.support.old_code import oracle_of, tree_of

JAPANESE = ("# coding: cp932\n# 送料を計算する\n" + FEE).encode("cp932")


def load(folder, encoding, files):
    tree = tree_of(folder, fee_files(files, top=f'encoding = "{encoding}"'))
    return *load_project(tree, "likewise.toml"), tree


@pytest.mark.parametrize("name", ["shift-jiss", "base64", "", "iso-2022-jp"])
def test_an_unusable_name_is_refused_with_the_cure(tmp_path, name):
    with pytest.raises(BadInput, match=r"`encoding`: .*(give a name such as|save them as UTF-8)"):
        load(tmp_path, name, {})


@pytest.mark.parametrize(
    ("encoding", "source", "message"),
    [
        ("euc-kr", JAPANESE, "line 2: this is not euc-kr. Correct `encoding` in likewise.toml"),
        ("utf-8", JAPANESE, "line 2: this is not utf-8"),
        ("cp932", b"\n\n# \xfb\xfc\n", "line 3: a character here would be written back as other bytes"),
    ],
)
def test_a_source_that_is_not_in_the_stated_encoding_is_refused_with_its_line(tmp_path, encoding, source, message):
    with pytest.raises(BadInput, match=f"old/fee.py, {message}"):
        load(tmp_path, encoding, {"old/fee.py": source})


def test_a_spec_quotes_a_source_in_the_stated_encoding(tmp_path):
    quote = "name = 'opłata'"
    spec = f'[[claim]]\nid = "a"\ntext = "A name."\ncitations = [{{ path = "old/fee.py", quote = "{quote}" }}]\n'
    project, [task], tree = load(tmp_path, "cp1250", {"old/fee.py": f"\n{quote}\n".encode("cp1250"), "s.toml": spec})
    project = project.model_copy(update={"config": project.config.model_copy(update={"spec": "s.toml"})})
    assert read_spec_file(project, task, tree).claims[0].citations[0].first == 2


@pytest.mark.parametrize(
    ("source", "top", "warned"), [(JAPANESE, "", True), (JAPANESE, 'encoding = "cp932"', False), (FEE, "", False)]
)
def test_evidence_names_a_guessed_encoding_and_the_key(tmp_path, source, top, warned):
    oracle = oracle_of(tmp_path, fee_files({"old/fee.py": source}, top=top))
    warnings = " ".join(verify(oracle, oracle.base, changed=()).warnings)
    assert ("guessed: old/fee.py as cp932. State it with `encoding`" in warnings) == warned
