import pytest

from tests.support.repos import make_repo


@pytest.fixture
def repo(tmp_path, monkeypatch):
    """An empty repository, as the current folder."""
    monkeypatch.setenv("LIKEWISE_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(folder := make_repo(tmp_path / "my repo", {}))
    return folder
