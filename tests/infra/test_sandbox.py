import fcntl
import os
import shutil
import socket
import sys
import threading
import venv

import pytest

from likewise.base.errors import Fault, Superseded
from likewise.base.settings import Settings
from likewise.infra.sandbox import bubblewrap, open_sandbox
from likewise.infra.sandbox.interface import Launch
from likewise.infra.sandbox.programs import ProgramMissing, ProgramsRequired
from likewise.infra.sandbox.toolchains import toolchain_folders
from tests.support.ports import needs_bubblewrap
from tests.support.repos import write_files

either = pytest.mark.parametrize("mode", [pytest.param("required", marks=needs_bubblewrap), "off"])


@pytest.fixture
def run(tmp_path):
    (tmp_path / "work").mkdir()

    def run(script, mode="required", timeout_s=60, stop=None, hide=(), **options):
        sandbox = open_sandbox(Settings(home=tmp_path / "state", sandbox=mode), stop, hide)
        argv = ["sh", "-c", script] if isinstance(script, str) else script
        return sandbox.run(Launch(argv, tmp_path / "work", **options), timeout_s=timeout_s)

    return run


def python(code):
    return [sys.executable, "-S", "-c", code]


@either
def test_a_program_that_the_machine_lacks_is_a_fault_and_one_that_a_patch_lacks_is_not(tmp_path, mode):
    sandbox = ProgramsRequired(open_sandbox(Settings(home=tmp_path / "state", sandbox=mode)))
    for program in ("no-such-program", "/opt/no-such/program"):
        with pytest.raises(ProgramMissing, match=program):
            sandbox.run(Launch([program], tmp_path), timeout_s=60)

    for argv in (["port/run"], ["sh", "-c", "echo 'bwrap: execvp sh: No such file or directory'; exit 1"]):
        assert sandbox.run(Launch(argv, tmp_path), timeout_s=60).exit_code


@either
def test_a_command_gets_only_the_variables_it_is_given(run, mode, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "hush")
    monkeypatch.setenv("HTTPS_PROXY", "http://me:hush@proxy.invalid")
    inside = "; cat /proc/[0-9]*/environ" if mode == "required" else ""
    output = run(f"env{inside}", mode, env={"LIKEWISE_TASK": "t"}, network=True).output
    assert "LIKEWISE_TASK=t" in output
    assert "hush" not in output


@either
@pytest.mark.parametrize("ending", ["timeout", "stop", "exit"])
def test_nothing_outlives_a_command(run, tmp_path, mode, ending):
    stop, started = threading.Event(), tmp_path / "work/started"
    holder = "import fcntl, os, time\nlock = open('lock', 'w')\nfcntl.flock(lock, fcntl.LOCK_EX)\n"
    holder += f"if os.fork():\n    open('started', 'w').write('x')\n    time.sleep({0 if ending == 'exit' else 900})\n"
    holder += "else:\n    time.sleep(900)"
    if ending == "stop":
        os.mkfifo(started)
        threading.Thread(target=lambda: (started.read_text(), stop.set()), daemon=True).start()
        with pytest.raises(Superseded):
            run(python(holder), mode, stop=stop)
    else:
        expected, timeout_s = (None, 2) if ending == "timeout" else (0, 60)
        assert run(python(holder), mode, timeout_s=timeout_s).exit_code == expected
    with (tmp_path / "work/lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # returns once the forked child is dead


@either
def test_output_and_memory_are_limited(run, mode):
    flood = run("echo first; exec cat /dev/zero", mode)
    assert (flood.exit_code, flood.output[:5], flood.output[-17:]) == (None, "first", "256 MB of output]")
    assert len(flood.output) < 70_000
    assert "\x00" not in flood.output
    assert "MemoryError" in run(python("bytes(5 * 2**30)"), mode).output


@either
def test_a_missing_program_is_a_failed_command(run, mode):
    finished = run(["no-such-program"], mode)
    assert finished.exit_code
    assert "no-such-program" in finished.output


@either
def test_mounts_are_there_only_while_the_command_runs(run, tmp_path, mode):
    write_files(tmp_path, {"kept/lib": "library", "one": " and file", "elsewhere/vendor/mine": ""})
    (tmp_path / "work/web").symlink_to(tmp_path / "elsewhere")
    mounts = {"web/vendor": tmp_path / "kept", "one": tmp_path / "one"}
    assert run("cat web/vendor/lib one", mode, mounts=mounts).output == "library and file"
    assert [path.name for path in (tmp_path / "work").rglob("*")] == ["web"]
    assert (tmp_path / "elsewhere/vendor/mine").exists()


@needs_bubblewrap
def test_only_its_own_folder_can_be_seen_and_written(run, tmp_path):
    write_files(tmp_path, {"state/secret": "", "beside": "", "kept/lib": ""})
    script = f"""
        for file in {tmp_path}/state/secret {tmp_path}/beside; do test -e $file && echo saw $file; done
        for folder in . vendor {sys.prefix}; do test -w $folder && echo may write $folder; done
        touch made"""
    assert run(script, mounts={"vendor": tmp_path / "kept"}).output == "may write .\n"
    assert (tmp_path / "work/made").exists()


@needs_bubblewrap
def test_visible_paths_can_be_read_and_their_sockets_reached_but_nothing_beside_them(run, tmp_path, monkeypatch):
    write_files(tmp_path, {"home/lib/a": "a", "home/b": "b", "home/secret": "", "state/secret": ""})
    home = tmp_path / "home"
    monkeypatch.setenv("HOME", str(home))
    (home / "lib/link").symlink_to(home / "b")
    visible = [home / "lib", home / "lib/link", tmp_path / "state"]
    script = f"cd {home}; cat lib/a lib/link; test -w lib || test -e secret || test -e ../state/secret || echo ' only'"
    assert run(script, visible=visible).output == "ab only\n"

    monkeypatch.chdir(home / "lib")  # a socket's path is limited to 107 bytes
    with socket.create_server("s", family=socket.AF_UNIX):
        code = f"import os, socket; os.chdir('{home}/lib'); socket.socket(socket.AF_UNIX).connect('s')"
        assert run(python(code), visible=visible).exit_code == 0


@needs_bubblewrap
def test_a_sandbox_that_cannot_be_built_is_a_fault_that_no_command_can_fake(run, tmp_path):
    assert run("echo 'bwrap: No space left'; exit 1").exit_code == 1
    with pytest.raises(Fault, match="could not be built"):
        run("true", mounts={"vendor": tmp_path / "deleted"})


@needs_bubblewrap
def test_there_is_loopback_but_no_network_unless_asked_for(run):
    own = "import socket; socket.create_connection((s := socket.create_server(('127.0.0.1', 0))).getsockname())"
    assert run(python(own)).exit_code == 0
    with socket.create_server(("127.0.0.1", 0)) as server:
        ours = python(f"import socket; socket.create_connection({server.getsockname()})")
        assert "ConnectionRefusedError" in run(ours).output
        assert run(ours, network=True).exit_code == 0


@needs_bubblewrap
def test_a_virtual_environment_inside_a_hidden_checkout_works(run, tmp_path, monkeypatch):
    prefix = tmp_path / "opt"
    write_files(prefix, {"bin/tool": "", "lib/shared": "", "app/cases.jsonl": ""})
    venv.create(prefix / "app/.venv", symlinks=True)
    monkeypatch.setenv("PATH", f"{prefix}/app/.venv/bin:{prefix}/bin:{os.environ['PATH']}")
    code = f"import os, sys; print(sys.prefix, os.listdir('{prefix}/app'), os.listdir('{prefix}/lib'))"
    assert run(["python", "-c", code], hide=[prefix / "app"]).output == f"{prefix}/app/.venv ['.venv'] ['shared']\n"


def test_a_folder_on_path_does_not_open_the_home_or_checkout_around_it(tmp_path):
    home = tmp_path / "home"
    files = ["bin/x", "lib/x", ".local/bin/x", ".local/lib/x", ".local/share/x", ".cargo/bin/x", ".cargo/credentials"]
    files += ["repo/bin/x", "repo/lib/x", "repo/.git/x", ".pyenv/shims/x", ".pyenv/versions/x", ".pyenv/.git/x"]
    write_files(home, dict.fromkeys([*files, ".nvm/versions/node/v20/bin/x", ".nvm/versions/node/v20/lib/x"], ""))
    bins = ["", "..", "bin", ".local/bin", ".cargo/bin", "repo/bin", ".pyenv/shims", ".nvm/versions/node/v20/bin"]
    shown = toolchain_folders(":".join(str(home / name) for name in bins), home)
    assert {str(folder.relative_to(home)) for folder in shown} == {
        *("bin", ".local/bin", ".local/lib", ".cargo/bin", "repo/bin", ".pyenv", ".nvm/versions/node/v20")
    }


@needs_bubblewrap
@pytest.mark.parametrize(
    "argv",
    [
        ["python3", "-c", "import sqlite3, ssl; print(6 * 7)"],
        ["perl", "-MJSON::PP", "-e", "print 6 * 7"],
        ["node", "-e", "console.log(6 * 7)"],
        [
            *("chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"),
            *("--dump-dom", "data:text/html,<script>document.write(6 * 7)</script>"),
        ],
    ],
    ids=lambda argv: argv[0],
)
def test_toolchains_on_path_work_inside(run, argv):
    if not shutil.which(argv[0]):
        pytest.skip(f"needs {argv[0]}")
    finished = run(argv, timeout_s=180)
    assert finished.exit_code == 0, finished.output
    assert "42</body>" in finished.output or finished.output.strip() == "42"


def test_without_bubblewrap_auto_falls_back_and_required_refuses(tmp_path, monkeypatch):
    write_files(tmp_path, {"bwrap": "#!/bin/sh\necho no namespaces >&2; exit 1"})
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert not open_sandbox(Settings(home=tmp_path, sandbox="auto")).isolated
    with pytest.raises(Fault, match="no namespaces"):
        open_sandbox(Settings(home=tmp_path, sandbox="required"))


def test_ubuntu_s_restriction_is_named_with_its_cure_only_where_it_is_on(tmp_path, monkeypatch):
    refusal = "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1"
    monkeypatch.setattr(bubblewrap, "_UBUNTU_RESTRICTION", tmp_path / "sysctl")
    for value in ("0", "1"):
        write_files(tmp_path, {f"{value}/bwrap": refusal, "sysctl": f"{value}\n"})
        (tmp_path / value / "bwrap").chmod(0o755)
        problem = bubblewrap.probe(str(tmp_path / value)).problem
        assert ("kernel.apparmor_restrict_unprivileged_userns=0" in problem) == (value == "1")


@needs_bubblewrap
def test_devices_work_and_only_a_private_shared_memory_can_be_written_beside_them(run, tmp_path, monkeypatch):
    write_files(tmp_path, {"opt/bin/tool": "", "opt/lib/x": "", "opt/checkout/secret": ""})
    monkeypatch.setenv("PATH", f"{tmp_path}/opt/bin:{os.environ['PATH']}")
    name = f"likewise-{os.getpid()}"
    script = f"for at in /dev /dev/shm {tmp_path}/opt/checkout; do touch $at/{name} 2>/dev/null && echo $at; done"
    assert run(script, hide=[tmp_path / "opt/checkout"]).output == "/dev/shm\n"
    assert not os.path.lexists(f"/dev/shm/{name}")


@needs_bubblewrap
@pytest.mark.parametrize("never_root", [False, True])
def test_the_home_folder_in_passwd_is_the_one_that_can_be_written(run, never_root):
    code = "import os, pwd; home = pwd.getpwuid(os.getuid()).pw_dir; os.mkdir(home + '/.m2'); print(home)"
    assert run(python(code), never_root=never_root).output == run("echo $HOME").output


@needs_bubblewrap
def test_pyenv_does_not_rewrite_its_shims_after_pip(run, tmp_path, monkeypatch):
    root = tmp_path / "pyenv"
    # As pyenv does: a command goes through the hook of its name, if there is one.
    shim = f"#!/bin/sh\nhook={root}/pyenv.d/exec/pip-rehash/pip\ntest -x $hook && exec $hook\necho installed"
    hook = f"#!/bin/sh\ntouch {root}/shims/.pyenv-shim"
    write_files(root, {"shims/pip": shim, "pyenv.d/exec/pip-rehash/pip": hook, "versions/x": ""})
    for program in root.rglob("pip"):
        program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{root}/shims:{os.environ['PATH']}")
    finished = run(["pip", "install"])
    assert (finished.exit_code, finished.output) == (0, "installed\n")
