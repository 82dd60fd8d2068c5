"""Recognise the pages that frameworks write by themselves, whose wording no port has to copy."""

import html
import re
from http import HTTPStatus

_SHORT_REDIRECT = 1000
# Pages with a place for the application's own words, which do count.
_WITH_MESSAGE = [
    re.compile(pattern, re.DOTALL | re.IGNORECASE)
    for pattern in (
        r"<!doctype html[^>]*>\s*(?:<html lang=en>\s*)?<title>\d{3} [^<]*</title>\s*<h1>[^<]*</h1>\s*(?:<p>(.*)</p>)?",
        r"(?:<!doctype html[^>]*>\s*<html[^>]*>\s*)?<head>.*<title>Error response</title>.*Message: (.*?)\.</p>.*",
    )
]
_STOCK_MESSAGE = re.compile(
    r"The browser \(or proxy\) sent|The server (?:could not verify|encountered an|does not support|is temporarily)"
    r"|You don't have the permission to access|The requested URL (?:was not found|is no longer)"
    r"|The method is not allowed for|Did not attempt to load JSON|Failed to decode JSON|A conflict happened while"
    r"|The request was well-formed but|The data value transmitted|This user has exceeded"
    r"|Unsupported method \(|File not found$"
)
_WHOLE_PAGE = re.compile(
    "|".join(
        (
            r"<!DOCTYPE html>\s*<html lang=\"en\">\s*<head>\s*<meta charset=\"utf-8\">\s*<title>Error</title>.*<pre>.*",
            r"Cannot [A-Z]+ /\S*",  # Express, as is the one above
            r"<!doctype html><html><head><title>\d{3} [^<]*</title><style>.*",  # PHP
            r".*<h1>(?:Not Found</h1><p>The requested resource was not found on this server|Server Error \(500\)).*",
            r".*You.re seeing this error because you have <code>DEBUG = True.*",  # Django, as is the one above
            r"<html><body><h1>Whitelabel Error Page</h1>.*",  # Spring, as is the next
            r'\{"timestamp":[^,]*,"status":\d{3},"error":"[\w ]*",(?:"message":"",)?"path":"[^"]*"\}',
            r"<!doctype html><html lang=\"en\"><head><title>HTTP Status \d{3} .*",  # Tomcat
            r"<h1>404 Not Found</h1>No context found for request",  # the JDK
            r"<html>\s*<head><title>\d{3} [^<]*</title></head>.*<center>nginx.*",
            r'\{"detail":"(?:Not Found|Method Not Allowed)"\}',  # FastAPI
            r'\{"message":"Route [A-Z]+:[^"]* not found","error":"Not Found","statusCode":404\}',  # Fastify
            r"404 page not found",  # Go
        )
    ),
    re.DOTALL,
)


def own_words(status: int, text: str) -> str:
    """What an error page says beyond its status and its framework's wording. Mostly that is nothing, or all of it."""
    text = text.strip()
    if _WHOLE_PAGE.fullmatch(text):
        return ""
    for page in _WITH_MESSAGE:
        if found := page.fullmatch(text):
            text = html.unescape(found[1] or "")
            if _STOCK_MESSAGE.match(text):
                return ""
    phrases = [each.phrase.lower() for each in HTTPStatus if each == status]
    if text.lower().removeprefix(str(status)).strip(" :.") in phrases:
        return ""
    return text


def is_stock_redirect(text: str) -> bool:
    """A redirect that sends the page along all the same, as PHP does with no `exit`, is none."""
    return len(text) < _SHORT_REDIRECT and bool(
        re.search(r"Redirecting|being <a href|>(?:Found|Moved|See Other)", text)
    )
