"""Templates, and the filters that they use. Everything is escaped, except what code_view has escaped itself."""

import json
import re
from datetime import UTC, datetime

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from likewise.base.text import clean, counted
from likewise.operations.report import dollars, duration, percent
from likewise.reviews.review_kinds import KINDS
from likewise.web.console import code_view
from likewise.web.console.trials import comparison


def _age(moment: datetime) -> Markup:
    ago = duration((datetime.now(UTC) - moment).total_seconds())
    return Markup('<time datetime="{}" title="{}">{}</time>').format(moment.isoformat(), _stamp(moment), ago)


def _when(moment: datetime) -> Markup:
    return Markup('<time datetime="{}">{}</time>').format(moment.isoformat(), _stamp(moment))


def _stamp(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def _prose(text: str) -> Markup:
    """Our messages put names and commands in backticks."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(text))))


_templates = Environment(
    loader=PackageLoader("likewise.web.console"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals["review_kinds"] = KINDS
_templates.globals["comparison"] = comparison
_templates.filters |= {
    "age": _age,
    "stamp": _stamp,
    "when": _when,
    "as_json": json.dumps,
    "prose": _prose,
    "counted": counted,
    "words": lambda name: name.replace("_", " "),
    "number": "{:,}".format,
    "percent": percent,
    "duration": duration,
    "dollars": dollars,
    "highlighted": code_view.highlighted,
    "diff_files": code_view.diff_files,
}


def render(template: str, **values: object) -> str:
    return clean(_templates.get_template(template).render(values))
