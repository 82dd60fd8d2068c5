"""The console without a browser, as someone with no JavaScript uses it."""

import re
from html import unescape


def signed_in(api, name, *roles):
    client = api.client()
    client.post("/sign-in", data={"token": api.token(name, *roles)})
    return client


def send(client, page, to=None, **typed):
    """Post the hidden fields and the ticked boxes of `page`, with `typed` in place of those of the same names."""
    fields = {}
    for tag in re.findall(r"<input [^>]*>", page.text):
        given = dict(re.findall(r'(\w+)="([^"]*)"', tag))
        if "name" in given and (given.get("type") != "checkbox" or tag.endswith(" checked>")):
            fields.setdefault(given["name"], []).append(unescape(given.get("value", "")))
    return client.post(to or page.url, data=fields | typed)


def text_of(page, element_id="main"):
    """Of an element that holds no other of its kind."""
    inside = re.search(rf'<(\w+) [^>]*\bid="{element_id}"[^>]*>(.*?)</\1>', page.text, re.DOTALL)[2]
    return " ".join(unescape(re.sub(r"<[^>]+>", "", inside)).split())
