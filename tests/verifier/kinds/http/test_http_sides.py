"""Real servers, started by the `http` kind in the sandbox."""

import json
import shutil
from decimal import Decimal

import pytest

from tests.support.doc_examples import example_files, verify_example, verify_files
from tests.support.old_code import cases_file, oracle_of

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (shutil.which("node") and shutil.which("php")), reason="needs Node and PHP"),
]

SERVER = r"""
const fs = require('fs'), crypto = require('crypto')
let visits = 0
require('http').createServer((request, response) => {
  let body = ''
  const json = (value, headers) =>
    response.writeHead(200, { 'Content-Type': 'application/json', ...headers }).end(JSON.stringify(value))
  const grown = (path) => (fs.appendFileSync(path, 'x'), fs.readFileSync(path, 'utf8'))
  request.on('data', (data) => (body += data)).on('end', () => {
    const { url, method, headers } = request
    if (url === '/visit') {
      const files = ['data.txt', 'new.txt', `${process.env.HOME}/a`, `${process.env.TMPDIR}/b`].map(grown)
      return json({ visits: ++visits, files })
    }
    if (url === '/login') return json({ id: 7, name: 'a b&c' }, { 'Set-Cookie': 'who=ann; HttpOnly; Secure' })
    if (url === '/logout') return json({}, { 'Set-Cookie': 'who=; Max-Age=0' })
    if (url === '/moved') return response.writeHead(302, { Location: `http://${headers.host}/echo?a=1` }).end()
    if (url === '/self') return json({ link: `http://${headers.host}/self`, at: new Date() })
    if (url === '/digits') return response.end('{"n": 12345678901234567890.123456789}')
    if (url === '/die') process.exit(3)
    if (url === '/tokens') {
      const id = crypto.randomUUID()
      const hash = crypto.createHash('md5').digest('hex')
      const cookie = `sid=${crypto.randomBytes(9).toString('hex')}`
      return json({ a: id, b: `/x/${id}`, c: crypto.randomUUID(), hash }, { 'Set-Cookie': cookie })
    }
    json({ url, method, body, cookie: headers.cookie ?? null })
  })
}).listen(process.argv[2], '127.0.0.1')
"""


def config(old, new="node src/server.js {port}", verify=""):
    return f"""
goal = "Port it"
source = ["legacy/**"]
write = ["src/**"]
[verify]
old = {{ http = {json.dumps(old)} }}
new = {{ http = {json.dumps(new)} }}
cases = "cases.jsonl"
mutants = 0
{verify}
"""


def asking(folder, command, files, verify=""):
    oracle = oracle_of(folder, {"likewise.toml": config(command, verify=verify), "cases.jsonl": "", **files})

    def ask(*cases):
        inputs = [json.dumps({"requests": requests}) for requests in cases]
        return [json.loads(answer, parse_float=Decimal) for answer in oracle.ask(inputs)]

    return ask


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    files = {"legacy/server.js": SERVER, "data.txt": "-"}
    return asking(tmp_path_factory.mktemp("http"), "node legacy/server.js {port}", files)


def bodies(answer):
    return [response.get("json") for response in answer["output"]["responses"]]


def test_each_case_finds_memory_and_files_as_they_were(ask):
    first, second = ask([{"path": "/visit"}] * 2, [{"path": "/visit"}])
    fresh = {"visits": 1, "files": ["-x", "x", "x", "x"]}
    assert bodies(first) == [fresh, {"visits": 2, "files": ["-xx", "xx", "xx", "xx"]}]
    assert bodies(second) == [fresh]


def test_cookies_last_for_one_case_or_until_removed(ask):
    echo = {"path": "/echo"}
    logged_in, other = ask([{"path": "/login"}, echo, {"path": "/logout"}, echo], [echo])
    assert [body.get("cookie") for body in bodies(logged_in)] == [None, "who=ann", None, None]
    assert bodies(other)[0]["cookie"] is None
    cookies = logged_in["output"]["responses"][0]["cookies"]
    assert cookies == {"who": {"value": "ann", "path": "/", "httponly": True, "secure": True}}


def test_a_later_request_uses_an_earlier_answer(ask):
    name = "{{responses.0.json.name}}"
    used, misspelt = ask(
        [
            {"path": "/login"},
            {"method": "PUT", "path": f"/echo/{name}", "json": {"id": "{{responses.0.json.id}}"}},
            {"method": "POST", "path": "/echo", "body": f"name={name}"},
            {"path": "/moved"},
            {"path": "{{responses.3.headers.Location}}"},
        ],
        [{"path": "/login"}, {"path": "/{{responses.0.json.nmae}}"}],
    )
    _, put, post, _, followed = bodies(used)
    assert (put["url"], put["body"], post["body"]) == ("/echo/a%20b%26c", '{"id": 7}', "name=a+b%26c")
    assert used["output"]["responses"][3] == {"status": 302, "headers": {"location": "/echo?a=1"}}
    assert followed["url"] == "/echo?a=1"
    assert "nothing at {{responses.0.json.nmae}}" in misspelt["fault"]


def test_port_time_and_random_tokens_do_not_show_but_digits_and_hashes_do(ask):
    [answer] = ask([{"path": "/self"}, {"path": "/digits"}, {"path": "/tokens"}])
    first, second = "<random 1: a UUID>", "<random 2: a UUID>"
    assert bodies(answer) == [
        {"link": "http://127.0.0.1:{port}/self", "at": "2025-03-14T09:26:53.000Z"},
        {"n": Decimal("12345678901234567890.123456789")},
        {"a": first, "b": f"/x/{first}", "c": second, "hash": "d41d8cd98f00b204e9800998ecf8427e"},
    ]
    assert answer["output"]["responses"][2]["cookies"] == {"sid": {"value": "<token>", "path": "/"}}


def test_any_path_goes_to_the_server_that_was_started(ask):
    paths = ["http://shop.invalid/echo?a=1", "//shop.invalid/echo", "@shop.invalid", "/é x\r\nHost: y"]
    [answer] = ask([{"path": path} for path in paths])
    sent = ["/echo?a=1", "//shop.invalid/echo", "/@shop.invalid", "/%C3%A9%20x%0D%0AHost:%20y"]
    assert [body["url"] for body in bodies(answer)] == sent


def test_a_server_that_dies_gives_no_result_and_spoils_no_other_case(ask):
    died, after = ask([{"path": "/die"}, {"path": "/echo"}], [{"path": "/echo"}])
    assert died["error"]["kind"] == "status none, status none"
    assert bodies(after)[0]["url"] == "/echo"


def test_a_bad_case_is_a_fault_that_names_its_place(ask):
    cases = [{"url": "/"}], [{"json": 1, "body": ""}], [{"path": "/{{responses.0.status}}"}], [{"headers": {"a": "\n"}}]
    faults = [answer["fault"] for answer in ask(*cases)]
    for fault, words in zip(faults, ("key `url`", "both", "does not come before", "header `a`"), strict=True):
        assert fault.startswith("`requests.0`")
        assert words in fault


@pytest.mark.parametrize(
    ("script", "words"),
    [("echo no such table; exit 4", "exited with code 4"), ("echo no such table; sleep 60", "did not listen within")],
)
def test_a_server_that_never_starts_is_a_fault_with_its_output(tmp_path, script, words):
    [answer] = asking(tmp_path, "sh legacy/start.sh", {"legacy/start.sh": script}, "timeout_s = 10")([{}])
    assert words in answer["fault"]
    assert "no such table" in answer["fault"]


def test_a_php_session_works_and_is_no_part_of_the_answer(tmp_path):
    page = "<?php session_start(); $_SESSION['n'] = ($_SESSION['n'] ?? 0) + 1; echo $_SESSION['n'], date(' Y');"
    [answer] = asking(tmp_path, "php -S 127.0.0.1:{port} -t legacy", {"legacy/index.php": page})([{}, {}])
    headers = {"content-type": "text/html"}
    assert answer["output"]["responses"] == [{"status": 200, "headers": headers, "body": f"{n} 2025"} for n in (1, 2)]


def test_two_servers_that_find_no_page_do_not_pass(tmp_path):
    sides = config("php -S 127.0.0.1:{port} -t legacy", "php -S 127.0.0.1:{port} -t src")
    files = {"legacy/a.php": "a", "src/a.php": "b", "cases.jsonl": cases_file([{"requests": [{"path": "/b.php"}]}])}
    assert verify_files({"likewise.toml": sides, **files}, tmp_path).verdict == "inconclusive"


def test_the_documented_port_passes(tmp_path):
    evidence = verify_example("kinds/http.md", tmp_path, verify="mutants = 0\nsearch = 20")
    assert (evidence.verdict, evidence.counts.exact, evidence.search.tried) == ("pass", 2, 20)


def test_search_finds_the_port_that_takes_the_first_of_a_repeated_parameter(tmp_path):
    files = example_files("kinds/http.md")
    files["likewise.toml"] += "mutants = 0\nsearch = 12\n"
    files["src/server.js"] = files["src/server.js"].replace("getAll('qty').at(-1)", "get('qty')")
    evidence = verify_files(files, tmp_path)
    assert evidence.verdict == "fail"
    assert [found.input.count("qty=") for found in evidence.found] == [2]


def test_a_server_with_a_database_starts_from_the_rows_of_each_case(tmp_path):
    page = """<?php
    $db = new PDO('sqlite:' . substr(getenv('DATABASE_URL'), strlen('sqlite:///')));
    $db->exec('insert into visits values (1)');
    echo $db->query('select count(*) from visits')->fetchColumn();
    """
    database = ', database = { engine = "sqlite", schema = "schema.sql" } }\nnew'
    sides = config("php -S 127.0.0.1:{port} -t legacy").replace(" }\nnew", database)
    files = {"legacy/index.php": page, "schema.sql": "create table visits (n integer);", "cases.jsonl": ""}
    answers = oracle_of(tmp_path, {"likewise.toml": sides, **files}).ask(['{"tables": {"visits": [{"n": 5}]}}', "{}"])
    outputs = [json.loads(answer)["output"] for answer in answers]
    assert [output["result"]["responses"][0]["body"] for output in outputs] == ["2", "1"]
    assert all(output["tables"]["visits"] for output in outputs)
