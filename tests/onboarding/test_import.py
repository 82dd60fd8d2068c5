import gzip
import json
import tracemalloc
from pathlib import Path

import pytest

from likewise.base.errors import BadInput
from likewise.base.json_text import MAX_LINE_BYTES
from likewise.onboarding.cases import sampling, saved_file
from likewise.verifier.harness.cases import parse_cases
from tests.onboarding.using import HTTP, SHIP, imported, inputs, project

pytestmark = pytest.mark.usefixtures("repo")

CLEAN = "zip,grams,price,fragile,note\n01234,1200,4.5,true,Zoë\n90210,40,1250.25,false,\n"
ROWS = [
    {"zip": "01234", "grams": 1200, "price": 4.5, "fragile": True, "note": "Zoë"},
    {"zip": "90210", "grams": 40, "price": 1250.25, "fragile": False, "note": ""},
]
GERMAN = "zip;grams;price;fragile;note\r\n01234;1.200;4,5;WAHR;Zoë\r\n90210;40;1.250,25;FALSCH;\r\n"
SAVED = {
    "clean": CLEAN.encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "german excel": GERMAN.encode("cp1252"),
    "gzip": gzip.compress(GERMAN.encode("utf-16")),
    "separator hint": f"sep=;\r\n{GERMAN}".encode(),
    "title and blanks": f"Parcels, May;;;;\n\n{GERMAN};;;;\n".encode(),
    "totals": f"{CLEAN}Total,1240,1254.75,,\n".encode(),
    "capitals": CLEAN.replace("grams", " Grams").encode(),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "padded": CLEAN.replace(",", ", ").encode(),
    "guarded zeros": CLEAN.replace("01234", '"=""01234"""').replace("1250.25", '"1,250.25"').encode(),
    "joined": (CLEAN + "\ufeff" + CLEAN).encode(),
    "json": json.dumps(ROWS, indent=1).encode("utf-16"),
    "json lines": "\n".join(map(json.dumps, ROWS)).encode(),
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_table_gives_the_same_cases_however_it_was_saved(saved):
    project()
    imported(SAVED[saved])
    assert inputs() == ROWS


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("a;b\n1,250;x\n", "line 2 has '1,250'.*--decimal"),
        ('a,b\n1,"open\n2,x\n', "line 2: a quote opens"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "line 4: there are more cells"),
        ("1,2\n3,4\n", "Add a header"),
        ("a,a\n1,2\n", "two columns"),
        ("", "empty"),
        ('```json\n[{"a": 1, "b": 2}]\n```', "starts with '```json"),
        ("a,b\n", "gives no case"),
        ('[{"a": 1}, {"a": ', "not valid JSON after item 1"),
        ('{\n"a": 1}', "Make it an array"),
        (b"PK\x03\x04", "Save the sheet as CSV"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cut short"),
        ('h - - [x] "GET / HTTP/1.1" 200 5', "kind `call`"),
    ],
)
def test_a_file_that_cannot_be_read_surely_adds_nothing_and_is_told_why(content, said):
    project()
    with pytest.raises(BadInput, match=said):
        imported(content)
    assert not Path("cases").exists()


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_a_file_beyond_the_limit_is_refused_by_its_unpacked_size(monkeypatch, pack):
    project()
    table = CLEAN.encode()
    monkeypatch.setattr(saved_file, "MAX_IMPORT_BYTES", len(table))
    with pytest.raises(BadInput, match=r"is larger than .* Import a part"):
        imported(pack(table + b"\n"))
    assert "Added 2 cases" in imported(pack(table))


def test_an_item_too_long_to_hold_is_refused_by_its_number():
    project()
    with pytest.raises(BadInput, match="item 2 is longer than 16 MB"):
        imported(json.dumps([{"grams": 1}, ["x" * 1024] * (MAX_LINE_BYTES // 1000)]))
    assert not Path("cases").exists()


def test_the_decimal_mark_can_be_stated_and_numbers_keep_their_digits():
    project()
    imported("a;b\n(1,250);12345678901234567890\n", "--decimal", ",")
    assert '{"a": -1.250, "b": "12345678901234567890"}' in Path("cases/main.jsonl").read_text()


def test_cases_are_appended_to_what_is_there_and_never_twice():
    project()
    mine = '{"id": "mine", "input": {"zone": "7", "grams": 1}}'.encode("utf-16")
    Path("cases").mkdir()
    Path("cases/main.jsonl").write_bytes(mine)
    table = "grams,zone,email\n1,7,\n2,8,ann@example.org\n2,8,ann@example.org\n"
    assert "1 already in" in imported("grams,zone\n1,7\n")
    assert "1 repeats" in imported(table)
    assert "Added 0 cases" in imported(table)
    data = Path("cases/main.jsonl").read_bytes()
    assert data.startswith(mine)
    assert [json.loads(text)["zone"] for text in parse_cases(data, "").inputs.values()] == ["7", "7", "8"]


SQL = '{ sql = "ship.py", database = { engine = "sqlite" } }'


@pytest.mark.parametrize(
    ("side", "content", "given"),
    [
        ('{ call = "ship.py:cost" }', "[[1, 2]]", {"args": [1, 2]}),
        ('{ call = "ship.py:cost" }', '[{"id": "c", "input": {"args": [3]}}]', {"args": [3]}),
        ('{ call = "ship.py:*" }', "grams\n5\n", {"call": "cost", "grams": 5}),
        ('{ command = "ship.py" }', "a,b\n007,1.50\n", {"args": ["007", "1.50"]}),
        ('{ command = "ship.py" }', "args,stdin\n-n 'a b',x\n", {"args": ["-n", "a b"], "stdin": "x"}),
        (SQL, "depot\nnorth\n", {"args": {"depot": "north"}}),
        (
            HTTP,
            'Method,URL,json\npost,https://h/é?a=1,"{""n"": 1}"\n',
            {"requests": [{"method": "POST", "path": "/%C3%A9?a=1", "json": {"n": 1}}]},
        ),
        ('{ page = "ship.py {port}" }', 'h - - [x] "GET /todo HTTP/1.1" 200 5', {"open": "/todo"}),
        ('"python3 ship.py"', "[[1]]", [1]),
    ],
)
def test_an_input_has_the_shape_of_the_old_sides_kind(side, content, given):
    project(side, {"ship.py": SHIP + "def tax(net, rate):\n    return net\n"})
    imported(content)
    assert inputs() == [given]


def test_with_several_tasks_one_must_be_named():
    project(more='[[task]]\nname = "a"\n[[task]]\nname = "b"\n')
    with pytest.raises(BadInput, match=r"--task .* a, b"):
        imported(CLEAN)
    imported(CLEAN, "--task", "b")
    assert inputs("b") == ROWS


LOG = rb"""10.1.1.1 - - [25/Dec/2025:10:00:00 +0000] "GET /items?q=caf\xC3\xA9 HTTP/1.1" 200 5 "-" "curl" "-"
shop:443 10.1.1.2 - bob [25/Dec/2025:10:00:01 +0000] "DELETE /items/7 HTTP/2.0" 204 -
10.1.1.3 - - [25/Dec/2025:10:00:02 +0000] "GET /items?q=caf%C3%A9 HTTP/1.1" 200 5
10.1.1.1 - - [25/Dec/2025:10:00:03 +0000] "GET /app.js?v=2 HTTP/1.1" 200 5
10.1.1.1 - - [25/Dec/2025:10:00:04 +0000] "POST /items HTTP/1.1" 201 5
10.1.1.1 - - [25/Dec/2025:10:00:05 +0000] "\x16\x03\x01" 400 0
"""


def test_an_access_log_gives_its_requests_and_accounts_for_every_other_line():
    project(HTTP)
    said = imported(gzip.compress(LOG))
    assert [each["requests"] for each in inputs()] == [
        [{"method": "GET", "path": "/items?q=caf%C3%A9"}],
        [{"method": "DELETE", "path": "/items/7"}],
    ]
    for reason in ("1 repeats", "1 scripts", "1 POST", "1 lines with no request (first: line 6)"):
        assert reason in said


def entry(method, url, headers=(), **more):
    listed = [{"name": name, "value": value} for name, value in dict(headers).items()]
    return {"request": {"method": method, "url": url, "headers": listed, **more}, "response": {"status": 200}}


def test_a_har_file_gives_the_sites_requests_without_the_browsers_noise():
    project(HTTP)
    form = {"mimeType": "application/x-www-form-urlencoded", "params": [{"name": "q", "value": "a b"}]}
    entries = [
        entry("GET", "https://tracker.example/collect"),
        entry("GET", "https://www.shop.example/?a=1", {":path": "/", "User-Agent": "x", "Accept-Language": "de"}),
        entry("POST", "https://api.shop.example/cart", postData={"mimeType": "application/json", "text": '{"n":1.10}'}),
        entry("POST", "https://www.shop.example/find", postData=form),
        entry("GET", "data:image/png;base64,AAAA"),
        {"request": None},
    ]
    har = json.dumps({"log": {"version": "1.2", "entries": entries}}).encode("utf-8-sig")
    assert "not tracker.example" in imported(har)
    assert [each["requests"][0] for each in inputs()] == [
        {"method": "GET", "path": "/?a=1", "headers": {"accept-language": "de"}},
        {"method": "POST", "path": "/cart", "headers": {"content-type": "application/json"}, "json": {"n": 1.1}},
        {"method": "POST", "path": "/find", "headers": {"content-type": form["mimeType"]}, "body": "q=a+b"},
    ]
    assert "Added 1 case " in imported(har, "--host", "tracker.example")


def test_a_sample_keeps_what_is_rare():
    project()
    rows = [f"{100 + n},EU" for n in range(3000)]
    rows[1000:1000] = ["500,MARS", "-4,EU", "700.5,EU", ",EU"]
    assert "2,964 beyond a varied sample of 40" in imported("\n".join(["grams,zone", *rows]), "--limit", "40")
    kept = [(each["grams"], each["zone"]) for each in inputs()]
    assert len(kept) == 40
    assert {(500, "MARS"), (-4, "EU"), (700.5, "EU"), (None, "EU"), (3099, "EU")} <= set(kept)


def test_a_samples_memory_does_not_grow_with_the_inputs(monkeypatch):
    monkeypatch.setattr(sampling, "_MOST_REMEMBERED", 100)
    monkeypatch.setattr(sampling, "_MOST_TRAITS", 100)

    def held(count):
        sample = sampling.Sample(20)
        tracemalloc.start()
        for number in range(count):
            document = {f"key{number}": number, "path": f"/{number:x}z"}
            sample.offer(document, str(document), sampling.rank_of(str(document)))
        size = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        return size

    assert held(4000) < 1.5 * held(400)
