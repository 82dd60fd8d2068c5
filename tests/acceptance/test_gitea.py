"""Runs on a real host, over HTTP and ssh."""

import base64
import subprocess
from contextlib import contextmanager

import psycopg
import pytest
from pydantic import SecretStr

from likewise.base.errors import BadInput, Fault
from likewise.base.values import digest
from likewise.infra.git.mirror import Mirror
from likewise.infra.postgres.migrate import migrate
from likewise.runs import runs
from likewise.wiring import connect
from tests.released.stored import POSTGRES, SEARCH_PATH, api_client, restore
from tests.released.versions import FOLDER, snapshot
from tests.support.api import Api
from tests.support.engine import NO_MODEL, NO_REVIEW, RIGHT, Engine, project
from tests.support.gitea import USER, shared_gitea
from tests.support.repos import add_submodule, git, in_lfs, install_hook, make_repo

pytestmark = pytest.mark.slow

# With a pointer for the one number, or no submodule for the other, this does not agree with the port.
OLD = """\
def run(n):
    if n >= 10:
        return n * int(open("factor.bin").read()) + int(open("lib/bonus.bin").read())
    return n * 3
"""


@pytest.fixture(scope="module")
def gitea():
    return shared_gitea()


@pytest.fixture(scope="module")
def shop(gitea, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    lib = make_repo(folder / "lib", in_lfs("bonus.bin", "1"))
    gitea.publish(lib, "rates")
    files = {"legacy/main.py": OLD, **in_lfs("factor.bin", "2")}
    clone = make_repo(folder / "shop", project(files=files, **NO_MODEL, **NO_REVIEW))
    add_submodule(clone, "lib", lib, "../rates.git")
    return gitea.publish(clone)


@pytest.fixture(autouse=True)
def _no_git_settings_of_the_developer(monkeypatch, tmp_path):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


def dump(url):
    return subprocess.run([POSTGRES / "pg_dump", url], capture_output=True, text=True, check=True).stdout


def test_a_run_lands_over_http_from_lfs_and_a_submodule_and_its_token_is_kept_nowhere(
    gitea, shop, engine, database_url, tmp_path, caplog
):
    caplog.set_level("DEBUG", "likewise")
    git(tmp_path, "config", "--global", "credential.helper", f"store --file {tmp_path}/saved")
    engine.configure(repos=[gitea.with_token(f"{gitea.url}/{USER}/")])
    with Api(engine.ctx).person("ci", "orchestrator") as client:
        started = client.post("/v1/runs", json={"repo": gitea.with_token(shop)})
        assert started.status_code == 201, started.text
        engine.settle()
        run = client.get(f"/v1/runs/{started.json()['id']}").json()
        refused = [
            client.post("/v1/runs", json={"repo": gitea.with_token(address), "ref": ref})
            for address, ref in [(shop, "nope"), (f"{gitea.url}/{USER}/absent", "main"), (f"{gitea.url}/x/y", "main")]
        ]

    assert (run["status"], run["repo"]) == ("done", shop)
    path = gitea.api_path(shop)
    assert gitea.api.get(f"{path}/raw/port/main.py", params={"ref": run["branch"]}).text == RIGHT
    changed = gitea.api.get(f"{path}/git/commits/{run['head']}").json()["files"]
    assert [file["filename"] for file in changed] == ["port/main.py"]
    assert [answer.status_code for answer in refused] == [422, 422, 403]
    assert gitea.token not in "".join([dump(database_url), caplog.text, *(answer.text for answer in refused)])
    on_disk = [file for file in tmp_path.rglob("*") if file.is_file() and gitea.token.encode() in file.read_bytes()]
    assert on_disk == []


def test_a_token_that_cannot_push_and_one_that_only_the_request_has_are_refused_at_the_start(gitea, shop, engine):
    reader = gitea.new_token("read:repository")
    for allowed, words in [(gitea.with_token(gitea.url, reader), "cannot be pushed to"), (gitea.url, "LIKEWISE_REPOS")]:
        engine.configure(repos=[allowed])
        engine.repo = gitea.with_token(shop, reader)
        with pytest.raises(BadInput, match=words) as raised:
            engine.start()
        assert reader not in str(raised.value)
    assert engine.read(runs.page) == []


def test_credentials_come_from_gits_usual_places(gitea, shop, settings, tmp_path):
    @contextmanager
    def working_with(name, **env):
        """It yields the addresses to use, and then reads the repository, its submodule and its LFS files."""
        addresses = {"repo": shop, "allowed": gitea.url}
        with pytest.MonkeyPatch.context() as patch:
            for variable, value in env.items():
                patch.setenv(variable, str(value))
            yield addresses
            own = settings.model_copy(update={"home": tmp_path / name, "repos": [addresses["allowed"]]})
            mirror = Mirror.open(own, addresses["repo"])
            tree = mirror.tree(mirror.resolve("main"), "").checked_out()
            assert (tree.read("factor.bin"), tree.read("lib/bonus.bin")) == (b"2", b"1"), name

    with pytest.raises(Fault, match="could not read Username") as raised, working_with("nothing"):
        pass
    assert not raised.value.passing

    header = "Authorization: Basic " + base64.b64encode(f"{USER}:{gitea.token}".encode()).decode()
    with working_with("header", GIT_CONFIG_COUNT=1, GIT_CONFIG_KEY_0="http.extraHeader", GIT_CONFIG_VALUE_0=header):
        pass
    with working_with("askpass", GIT_ASKPASS=install_hook(tmp_path, "ask", "echo $GIT_TOKEN"), GIT_TOKEN=gitea.token):
        pass
    with working_with("lone token") as addresses:
        addresses["allowed"] = gitea.url.replace("://", f"://{gitea.token}@")
    with working_with("helper", GIT_CONFIG_GLOBAL=tmp_path / "helped"):
        (tmp_path / "saved").write_text(gitea.with_token(gitea.url) + "\n")
        git(tmp_path, "config", "--global", "credential.helper", f"store --file {tmp_path}/saved")

    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    gitea.api.post("/user/keys", json={"title": "t", "key": (tmp_path / "key.pub").read_text()}).raise_for_status()
    options = f"-F none -i {tmp_path}/key -o UserKnownHostsFile={tmp_path}/hosts -o StrictHostKeyChecking=accept-new"
    with working_with("ssh", GIT_SSH_COMMAND=f"ssh {options}") as addresses:
        addresses["allowed"] = f"ssh://git@127.0.0.1:{gitea.ssh_port}"
        addresses["repo"] = shop.replace(gitea.url, addresses["allowed"])


def test_a_token_that_the_first_release_stored_is_masked_and_its_paused_run_finishes(
    gitea, settings, empty_database_url, tmp_path, monkeypatch
):
    monkeypatch.setenv("PATH", SEARCH_PATH)
    contents, repo = snapshot("0.1.0", "contents"), tmp_path / "repo.git"
    restore(FOLDER / "0.1.0", empty_database_url, repo)
    git(repo, "remote", "remove", "origin")
    url = gitea.publish(repo)
    paused, done, live = (contents["runs"][name] for name in ("approved", "done", "canary"))
    leaked, other = gitea.with_token(url), url.replace("://", "://an-older-token@")
    with psycopg.connect(empty_database_url) as old:
        old.execute("UPDATE runs SET repo = %s WHERE id = ANY(%s)", (leaked, [paused, done]))
        old.execute("UPDATE runs SET repo = %s WHERE id = %s", (other, live))
        slot = digest("流😀", other, "canary")
        old.execute("UPDATE rollouts SET flag = '流😀', slot = %s WHERE run_id = %s", (slot, live))
        old.execute(
            "INSERT INTO audit (actor, action, reason, detail) SELECT 'ci', 'run.started', '', to_jsonb(each)"
            " FROM (SELECT repo FROM runs) AS each"
        )
        old.execute(
            "UPDATE events SET data = jsonb_build_object('repo', repo), message = repo || ' failed' FROM runs"
            " WHERE runs.id = run_id AND kind = 'run_started'"
        )
    migrate(empty_database_url)
    assert dump(empty_database_url).count(gitea.token) == 1

    with (
        connect(settings.model_copy(update={"database_url": SecretStr(empty_database_url)})) as found,
        api_client(found, contents["token"]) as client,
    ):
        paths = ["/v1/audit", "/v1/runs", "/v1/live", f"/v1/runs/{paused}/events", f"/v1/runs/{done}/events"]
        served = "".join(client.get(path).text for path in paths)
        assert (url in served, gitea.token in served, "an-older-token" in served) == (True, False, False)
        assert "6 of 6 cases agree" in client.get(f"/v1/runs/{done}/pull-request").json()["body"]
        with found.db.read() as tx:
            [rollout] = tx.execute("SELECT slot FROM rollouts WHERE run_id = %s", (live,))
        assert rollout["slot"] == digest("流😀", url, "canary")
        Engine(found, tmp_path).settle(seconds=300)
        assert client.get(f"/v1/runs/{paused}").json()["status"] == "done"
    assert gitea.token not in dump(empty_database_url)
