"""Real pages, driven by the `page` kind in the sandbox."""

import json
import shutil

import pytest

from likewise.base.errors import Fault
from tests.support.browser import needs_chromium
from tests.support.doc_examples import verify_example, verify_files
from tests.support.old_code import cases_file, oracle_of

pytestmark = [pytest.mark.slow, needs_chromium, pytest.mark.skipif(not shutil.which("node"), reason="needs Node")]

SERVER = """
let calls = 0
require('http').createServer((request, response) => {
  if (request.url.startsWith('/count')) return response.end(String(++calls))
  response.setHeader('Content-Type', 'text/html; charset=utf-8')
  response.end(request.url === '/blank' ? '<script>missing()</script>' : require('fs').readFileSync(process.argv[2]))
}).listen(process.env.PORT, '127.0.0.1')
"""
CONFIG = """
goal = "Port it"
source = ["legacy/**"]
write = ["src/**"]
[verify]
old = { page = "node server.js legacy/index.html" }
new = { page = "node server.js src/index.html" }
cases = "cases.jsonl"
mutants = 0
"""
PAGE = """
<section aria-label="Said"><p id="said">nothing</p></section>
<button onclick="store()">Store</button>
<button onclick="load('/count?b=2&a=1')">Load</button>
<button onclick="load('https://api.invalid/rates')">Rates</button>
<button onclick="say(`${new Date().toISOString()} ${Math.random()}`)">Now</button>
<button onclick="say(crypto.randomUUID())">Id</button>
<button onclick="history.pushState(null, '', '/next'); say('next')">Next</button>
<button onclick="say(confirm('Sure?'))">Delete</button>
<button disabled>Save</button>
<a href="https://elsewhere.invalid/">Away</a>
<input aria-label="Find" onkeyup="clearTimeout(window.timer); timer = setTimeout(() => say(this.value), 300)">
<select aria-label="Size" onchange="say(this.value)"><option>S<option value="large">L</select>
<form method="post" action="/sent"><input type="hidden" name="n" value="1"><button>Send</button></form>
<script>
  const say = (text) => (said.textContent = text)
  const load = (url) => fetch(url).then((r) => (r.ok ? r.text() : `status ${r.status}`)).then(say, () => say('lost'))
  onpopstate = () => say('back')
  async function store() {
    const cached = await caches.has('a')
    say([localStorage.a, sessionStorage.a, document.cookie, name, cached, history.length].join())
    localStorage.a = sessionStorage.a = name = 1
    document.cookie = 'a=1'
    onpagehide = () => (localStorage.a = 2)
  }
  if (location.search) caches.open('a')
</script>
"""
LOAD = {"click": "Load"}
CASES = {
    "stores": {"open": "/?cache", "steps": [{"click": "Next"}, {"click": "Store"}, {"click": "Store"}]},
    "stores again": {"steps": [{"click": "Store"}]},
    "now": {"steps": [{"click": "Now"}, {"go": "reload"}, {"click": "Now"}]},
    "loads": {"steps": [LOAD, LOAD]},
    "late": {"steps": [{"api": "hold"}, LOAD, LOAD, {"api": "release"}, {"api": "fail", "status": 503}, LOAD]},
    "stated": {"api": {"GET /count": [{"body": "one"}, {"fail": True}]}, "steps": [LOAD, LOAD, LOAD]},
    "foreign": {"steps": [{"click": "Rates"}, {"click": "Away"}]},
    "debounce": {"steps": [{"type": "a", "in": "Find"}, {"wait_ms": 299}, {"wait_ms": 1}, {"type": "b"}]},
    "history": {"steps": [{"click": "Next"}, {"go": "back"}, {"choose": "L", "in": "Size"}, {"click": "Delete"}]},
    "form": {"steps": [{"click": "Send"}]},
    "id": {"steps": [{"click": "Id"}]},
    "now again": {"steps": [{"click": "Now"}]},
    "region": {"regions": ["Said"]},
    "blank": {"open": "/blank"},
    "misspelt": {"steps": [{"click": "Lode"}]},
    "disabled": {"steps": [{"click": "Save"}]},
    "too far back": {"steps": [{"go": "back"}]},
    "unknown": {"steps": [{"tap": "Load"}]},
}


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    files = {"likewise.toml": CONFIG, "cases.jsonl": "", "server.js": SERVER, "legacy/index.html": PAGE}
    given = oracle_of(tmp_path_factory.mktemp("page"), files).ask([json.dumps(case) for case in CASES.values()])
    return dict(zip(CASES, map(json.loads, given), strict=True))


def steps(answer):
    assert "output" in answer, answer
    return answer["output"]["steps"]


def said(answer):
    return [step["screen"][1].removeprefix("  - paragraph: ").strip('"') for step in steps(answer)[1:]]


def test_each_case_starts_with_no_storage_cookies_or_history(answers):
    assert said(answers["stores"])[-1] == "1,1,a=1,1,true,3"
    assert said(answers["stores again"]) == [",,,,false,2"]


def test_time_and_chance_are_the_same_in_each_case_and_time_survives_a_reload(answers):
    first, _, later = said(answers["now"])
    assert said(answers["now again"]) == [first]
    assert (first.split()[0], later.split()[0]) == ("2025-03-14T09:26:54.001Z", "2025-03-14T09:26:56.003Z")
    assert said(answers["id"]) == ["<random 1: a UUID>"]


def test_requests_are_noted_and_a_server_that_was_called_starts_anew(answers):
    assert said(answers["loads"]) == ["1", "2"]
    noted = {"method": "GET", "path": "/count", "query": {"a": "1", "b": "2"}, "headers": {}}
    assert [step["requests"] for step in steps(answers["loads"])] == [[], [noted], [noted]]
    sent = steps(answers["form"])[1]
    assert (sent["url"], sent["requests"][0]["form"]) == ("/sent", {"n": "1"})


def test_answers_can_be_held_failed_and_stated(answers):
    assert said(answers["late"]) == ["nothing", "1", "2", "status 503"]
    assert said(answers["stated"]) == ["one", "lost", "lost"]


def test_other_hosts_are_noted_and_never_reached(answers):
    _, rates, away = steps(answers["foreign"])
    assert said(answers["foreign"]) == ["lost", "lost"]
    assert rates["requests"][0]["path"] == "https://api.invalid/rates"
    assert (away["url"], away["requests"][0]["path"]) == ("/", "https://elsewhere.invalid/")


def test_a_second_passes_after_a_step_unless_the_case_says_how_long(answers):
    assert said(answers["debounce"]) == ["nothing", "nothing", "a", "b"]


def test_history_lists_dialogs_and_regions(answers):
    assert said(answers["history"]) == ["next", "back", "large", "true"]
    assert [step["url"] for step in steps(answers["history"])] == ["/", "/next", "/", "/", "/"]
    assert steps(answers["history"])[-1]["dialogs"] == ["confirm: Sure?"]
    assert steps(answers["region"])[0]["screen"] == ['- region "Said":', "  - paragraph: nothing"]


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("blank", "shows nothing. A script failed: missing is not defined"),
        ("misspelt", 'nothing is called "Lode". The page has button "Store", button "Load"'),
        ("disabled", '"Save" is disabled'),
        ("too far back", "nowhere to go back"),
        ("unknown", "one of the keys click"),
    ],
)
def test_what_the_old_page_cannot_do_is_a_fault(answers, case, words):
    assert words in answers[case]["fault"]


def test_a_missing_browser_is_a_fault_with_the_cure(tmp_path, monkeypatch):
    oracle = oracle_of(tmp_path, {"likewise.toml": CONFIG, "cases.jsonl": "", "legacy/index.html": PAGE})
    monkeypatch.setattr("likewise.verifier.kinds.page.kind.search_path", lambda: str(tmp_path))
    with pytest.raises(Fault, match="apt-get install chromium"):
        oracle.ask(["{}"])


def test_the_documented_port_passes_and_has_screenshots(tmp_path):
    evidence = verify_example("kinds/page.md", tmp_path, verify="mutants = 0")
    assert (evidence.verdict, evidence.counts.exact) == ("pass", 2)
    assert sorted(each.side for each in evidence.attachments) == ["new", "new", "old", "old"]


TODOS = """
<h1>Todos</h1><input aria-label="New" id="entry"><ul id="list"></ul><p>Double-click to edit</p>
<script>
  entry.onkeydown = ({ key }) => {
    if (key !== 'Enter' || !entry.value.trim()) return
    const item = list.appendChild(document.createElement('li'))
    const label = Object.assign(item.appendChild(document.createElement('span')), { textContent: entry.value })
    entry.value = ''
    label.ondblclick = () => {
      const box = Object.assign(document.createElement('input'), { value: label.textContent, ariaLabel: 'Edit' })
      box.onkeydown = ({ key }) => {
        if (key === 'Enter') label.textContent = box.value
        if (key === 'Enter' || key === 'Escape') box.replaceWith(label)
      }
      label.replaceWith(box)
      box.focus()
    }
  }
</script>
"""


def test_search_finds_unaided_that_escape_saves_an_edit(tmp_path):
    saves = TODOS.replace("if (key === 'Enter') label", "label")
    cases = cases_file([{"steps": [{"type": "tea", "in": "New"}, {"press": "Enter"}]}])
    files = {"server.js": SERVER, "legacy/index.html": TODOS, "src/index.html": saves, "cases.jsonl": cases}
    evidence = verify_files({"likewise.toml": CONFIG + "search = 4", **files}, tmp_path)
    assert (evidence.verdict, evidence.counts.exact) == ("fail", 1)
    edit = [{"double_click": "tea"}, {"type": "edited"}, {"press": "Escape"}]
    assert json.loads(evidence.found[0].input)["steps"][2:] == edit
