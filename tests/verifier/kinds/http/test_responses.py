"""What tells two responses apart, and what does not."""

from email import message_from_string

import pytest

from likewise.verifier.kinds.http.cookies import Cookie
from likewise.verifier.kinds.http.random_values import RandomValues, hidden
from likewise.verifier.kinds.http.responses import Response

JSON = "Content-Type: application/json"
HTML = "Content-Type: text/html; charset=utf-8"


def meaning(status, body="", *headers):
    parsed = message_from_string("\n".join(headers))
    cookies = [Cookie.parse(header, "/") for header in parsed.get_all("set-cookie", [])]
    content = body if isinstance(body, bytes) else body.encode()
    return Response(status, parsed, content, cookies, 4321).meaning()


def flask_page(words):
    return f"<!doctype html>\n<html lang=en>\n<title>404 Not Found</title>\n<h1>Not Found</h1>\n<p>{words}</p>\n"


@pytest.mark.parametrize(
    "response",
    [
        (flask_page("The requested URL was not found on the server."), HTML, "Server: Werkzeug"),
        (
            '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n<title>Error</title>\n</head>\n<body>\n'
            "<pre>Cannot GET /x</pre>\n</body>\n</html>\n",
            *(HTML, "X-Powered-By: Express", "Content-Security-Policy: default-src 'none'"),
        ),
        ('{"detail":"Not Found"}', JSON),
        ("404 page not found\n", "Content-Type: text/plain", "X-Content-Type-Options: nosniff"),
        ("Not Found", "Content-Type: text/plain"),
    ],
)
def test_a_frameworks_own_error_page_says_only_its_status(response):
    assert meaning(404, *response) == {"status": 404, "headers": {}}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ((404, flask_page("Post 9 doesn&#39;t exist."), HTML), (404, "Post 9 doesn't exist.")),
        (
            (200, '{"a":1,"b":"\\u00e9"}\n', JSON),
            (200, '{"b": "é", "a": 1.0}', f"{JSON}; charset=utf-8", 'ETag: W/"1"'),
        ),
        ((302, "Found. Redirecting to /a", "Location: /a"), (302, "", "Location: http://127.0.0.1:4321/a")),
        ((200, "it&#039;s\n", HTML), (200, "it&#x27;s", HTML)),
        ((200, b"\xe9", "Content-Type: text/plain; charset=latin-1"), (200, "é", "Content-Type: text/plain")),
        (
            (200, "a", "Set-Cookie: connect.sid=s%3Aa"),
            (200, "a", "Set-Cookie: session=eyJ1IjoxfQ.Z9.x", "Vary: Cookie"),
        ),
        [(200, f'<input name="csrf_token" value="{token}">', HTML) for token in ("a1" * 20, "b2" * 8)],
    ],
)
def test_responses_that_mean_the_same_agree(one, other):
    assert meaning(*one) == meaning(*other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ((404, flask_page("No such post."), HTML), (404, flask_page("No such user."), HTML)),
        ((404, '{"error": "not found"}', JSON), (404, '{"message": "not found"}', JSON)),
        ((200, "[]", JSON), (200, "[]", HTML)),
        ((200, '{"a": 1, "a": 2}', JSON), (200, '{"a": 2}', JSON)),
        ((200, "a", "X-Total-Count: 3"), (200, "a", "X-Total-Count: 4")),
        ((200, "a", "Cache-Control: no-store"), (200, "a")),
        ((200, "a", "Set-Cookie: sid=1; HttpOnly"), (200, "a", "Set-Cookie: sid=1")),
        ((302, "", "Location: /a"), (302, "the secret page", "Location: /a")),
        ((200, b"\xff\x01", "Content-Type: image/png"), (200, b"\xff\x02", "Content-Type: image/png")),
    ],
)
def test_responses_that_a_client_could_tell_apart_differ(one, other):
    assert meaning(*one) != meaning(*other)


def test_a_random_token_keeps_its_prefix_and_is_judged_once():
    values, first = RandomValues(), [{"id": "order_0123abcd", "hash": "5f4dcc3b5aa765d61d83"}]
    drawn = values.drawn(first, {}, lambda: [first[0] | {"id": "order_fedc9876"}])
    assert hidden(first, drawn) == [first[0] | {"id": "order_<random 1: a token>"}]
    assert values.drawn(first, {}, pytest.fail) == drawn


def test_a_second_run_that_fails_hides_nothing():
    first = [{"status": 200, "body": "5f4dcc3b5aa765d61d83"}]
    assert RandomValues().drawn(first, {}, lambda: [{"status": None}]) == set()
