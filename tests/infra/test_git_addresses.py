import pytest

from likewise.base.errors import BadInput
from likewise.infra.git.addresses import entries_allowing, joined, masked, safe_to_show
from likewise.infra.git.command import GitFailed
from likewise.infra.git.remote import Remote


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("https://bot:SECRET@git.test/a/b.git", "https://git.test/a/b.git"),
        ("HTTPS://SECRET@git.test:8443/b", "HTTPS://git.test:8443/b"),
        ("http://me@corp.test:SE@CRET@git.test/b", "http://git.test/b"),
        ("https://bot:SECRET@[::1]:3000/b", "https://[::1]:3000/b"),
        ("ssh://git:SECRET@git.test/b", "ssh://git@git.test/b"),
        ("ssh://git@git.test:2222/b", "ssh://git@git.test:2222/b"),
        ("git@git.test:a/b.git", "git@git.test:a/b.git"),
        ("https://git.test:8443/@team/b", "https://git.test:8443/@team/b"),
        ("/srv/a@b:c#d", "/srv/a@b:c#d"),
    ],
)
def test_an_address_is_shown_without_its_login_and_otherwise_as_it_is(address, shown):
    assert safe_to_show(address) == shown
    said = masked(f"fatal: unable to access '{address}': ask me@corp.test")
    assert ("CRET" in said, said.endswith("b': ask me@corp.test") or address in said or ".git'" in said) == (
        False,
        True,
    )


@pytest.mark.parametrize(
    "address", ["https://bot:SE/CRET@git.test/b", "https://git.test/b?private_token=SECRET", "bot:SECRET@git.test/b"]
)
def test_an_address_whose_secret_cannot_be_told_apart_is_refused_and_not_repeated(address):
    with pytest.raises(BadInput) as raised:
        safe_to_show(address)
    assert "CRET" not in str(raised.value)


def test_a_login_in_the_allow_list_serves_only_what_lies_under_its_entry():
    allowed = ["https://all:one@git.test/", "https://team:two@git.test/team", "https://other.test/"]
    addresses = ["https://git.test/team/a", "https://git.test/teams", "https://other.test/a", "https://git.test.x/a"]

    assert [Remote.at(address, allowed).login for address in addresses] == ["team:two", "all:one", "", ""]
    assert not entries_allowing("https://git.test:x@elsewhere.test/a", ["https://git.test:"])


@pytest.mark.parametrize(
    ("base", "url", "address"),
    [
        ("https://git.test/team/shop.git", "../lib.git", "https://git.test/team/lib.git"),
        ("https://git.test/team/shop/", "../../other/lib", "https://git.test/other/lib"),
        ("https://git.test/shop", "../../../lib", "https://git.test/lib"),
        ("git@git.test:team/shop.git", "../../other/lib.git", "git@git.test:other/lib.git"),
        ("/srv/shop.git", "./lib", "/srv/shop.git/lib"),
        ("/srv/shop.git", "https://git.test/lib", "https://git.test/lib"),
    ],
)
def test_a_relative_submodule_address_goes_from_its_parents(base, url, address):
    assert joined(base, url) == address


@pytest.mark.parametrize(
    ("words", "passing"),
    [
        ("remote: error: GH006: Protected branch update failed\n ! [remote rejected] a -> b (hook declined)", False),
        ("remote: Permission to acme/shop.git denied to bot.\nThe requested URL returned error: 403", False),
        ("remote: Sign your commits and try again.\n ! [remote rejected] a -> b (hook declined)", False),
        ("git@git.test: Permission denied (publickey).", False),
        ("fatal: Authentication failed for 'https://git.test/a/'", False),
        ("remote: Internal Server Error\n ! [remote rejected] a -> b (Internal Server Error)", True),
        ("Unable to create '/r/refs/heads/b.lock': File exists.\n ! [remote rejected] a -> b (failed)", True),
        ("The requested URL returned error: 502", True),
        ("Could not resolve host: git.test", True),
    ],
)
def test_only_a_failure_that_may_pass_is_tried_again(words, passing):
    assert GitFailed(words).passing is passing
