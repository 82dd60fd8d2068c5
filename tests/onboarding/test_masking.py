import base64
import json
import re
from datetime import date

import pytest

from likewise.base.json_text import dump_json, parse_json
from likewise.onboarding.cases.disguises import is_card, is_iban
from likewise.onboarding.cases.masking import Masker
from tests.onboarding.using import imported, inputs, project


def masked(*documents, key=b"key", parameters=None):
    given = [parse_json(json.dumps(document)) for document in documents]
    return json.loads(dump_json(Masker(key).masked(given, parameters or {})))


def form(value):
    return re.sub(r"[A-Z]", "A", re.sub(r"[a-z]", "a", re.sub(r"\d", "0", json.dumps(value))))


JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0NSJ9.dBjftJeZ4CVPmB92K27u"


@pytest.mark.parametrize(
    ("document", "secret"),
    [
        ({"newPassword": "Tr0ub4dor&3"}, "Tr0ub4dor"),
        ({"headers": {"authorization": "Bearer abcDEF123xyz"}}, "abcDEF123xyz"),
        ({"headers": {"Cookie": "theme=dark; PHPSESSID=9f8e7d6c5b4a"}}, "9f8e7d6c5b4a"),
        ({"headers": {"x-api-key": "k-12345"}}, "k-12345"),
        ({"path": "/find?q=1&access_token=s3cr3tvalue"}, "s3cr3tvalue"),
        ({"path": "/users/ann@example.org/orders"}, "ann@example"),
        ({"path": f"/reset/{JWT}"}, "eyJzdWIiOiIxMjM0NSJ9"),
        ({"body": "user[password]=hunter2&remember=1"}, "hunter2"),
        ({"body": "<Login><Password>hunter2</Password></Login>"}, "hunter2"),
        ({"body": '{"pin":4711}'}, "4711"),
        ({"note": "call +44 20 7946 0958 or (415) 555-0132"}, "7946"),
        ({"note": "paid by 4111 1111 1111 1111."}, "1111 1111"),
        ({"note": "SSN 078-05-1120"}, "078-05"),
        ({"args": [4111111111111111]}, "4111111111111111"),
        ({"args": ["--password", "hunter2", "--token=abc123"]}, "hunter2"),
        ({"args": ["--token=abc123"]}, "abc123"),
        ({"customer": {"name": "Ann Lee"}}, "Ann Lee"),
        ({"name": "Ann Lee", "Phone Number": "0171 2345678"}, "Ann Lee"),
        ({"address": {"line1": "12 High Street", "country": "GB"}}, "High"),
        ({"files": {"db.ini": "url = postgres://app:hunter2@db/x\n"}}, "hunter2"),
    ],
)
def test_a_secret_is_gone_and_its_form_stays(document, secret):
    [result] = masked(document)
    assert secret not in json.dumps(result)
    assert form(result) == form(document)


def test_what_old_code_decides_by_stays():
    document = {
        **{"name": "Widget", "zip": "01234", "token_type": "bearer", "max_tokens": 5, "email_verified": True},
        **{"author_id": 7, "passes": 2, "day": "2025-01-31", "order": "4111111111111112", "amount": "+1234.50"},
        **{"path": "/a%20b?q=x+y&version=1.2.3", "body": '{ "a": 1 }', "at": 1735689600000},
    }
    assert masked(document, {"address": {"country": "GB"}}) == [document, {"address": {"country": "GB"}}]


def test_equal_values_stay_equal_wherever_they_stand():
    basic = base64.b64encode(b"ann@example.org:hunter2x").decode()
    first, second, third = masked(
        {"path": "/reset/hunter2x?to=ann%40example.org"},
        {"email": "ann@example.org", "password": "hunter2x", "cc": "bob@example.org", "text": "Hi ann@example.org"},
        {"authorization": f"Basic {basic}"},
    )
    email, password = second["email"], second["password"]
    assert first["path"] == f"/reset/{password}?to={email.replace('@', '%40')}"
    assert second["text"] == f"Hi {email}"
    assert base64.b64decode(third["authorization"][6:]).decode() == f"{email}:{password}"
    assert len({email, second["cc"], "ann@example.org", masked("ann@example.org", key=b"other")[0]}) == 4


@pytest.mark.parametrize("key", [bytes([number]) for number in range(10)])
def test_a_masked_value_passes_the_checks_that_the_real_one_passed(key):
    real = {"a": "5500-0000-0000-0004", "b": "DE89 3704 0044 0532 0130 00", "dob": "1980-02-29", "c": "10.200.3.44"}
    [result] = masked(real, key=key)
    assert all(result[name] != real[name] for name in real)
    assert is_card(result["a"])
    assert is_iban(result["b"])
    assert date.fromisoformat(result["dob"]).year == 1980
    assert max(map(int, result["c"].split("."))) < 256


def test_a_positional_argument_is_masked_by_its_parameters_name():
    [result] = masked({"args": ["EU", "hunter2"]}, parameters={"": ["zone", "password"]})
    assert result["args"][0] == "EU"
    assert result["args"][1] != "hunter2"


def test_an_import_masks_unless_told_not_to(repo):
    project()
    assert "Masked 1 value: email" in imported("email,n\nann@example.org,1\n")
    imported("email,n\nann@example.org,2\n")
    imported("email,n\nann@example.org,3\n", "--no-mask")
    first, second, third = (each["email"] for each in inputs())
    assert first == second != third == "ann@example.org"
