"""`{ http = "command with {port}" }`."""

from contextlib import AbstractContextManager

from likewise.infra.sandbox.interface import Launch
from likewise.verifier.kinds.freezing import FROZEN_AT
from likewise.verifier.kinds.http.knowledge import HttpKnowledge
from likewise.verifier.kinds.http.launching import ServerKind
from likewise.verifier.kinds.input_knowledge import InputContext, InputKnowledge
from likewise.verifier.kinds.interface import Site

_DESCRIPTION = """\
An HTTP server, started with `{command}`. It must stay in the foreground, and listen on 127.0.0.1 at the port that \
replaces `{{port}}`, which is also PORT in its environment. It is started anew for each case, with its files as they \
were at first. Where the language allows, the clock stands at {now}.

An input is `{{"requests": [{{"method", "path", "headers", "json" or "body"}}]}}`, sent in order. Cookies are kept \
within a case, and redirects are not followed. `{{{{responses.0.json.id}}}}` in a request stands for that value of an \
earlier answer.

Each response is compared by status, body (JSON as JSON, other text exactly), the cookies that it sets, and its \
headers, leaving out those that any framework adds, such as Date, Server and Content-Length. A response that shows no \
body had none, or had a framework's own page for an error or a redirect: send no body there, or your framework's page. \
`<random 1: ...>` stands for a token that differs in each run. A case that gets nothing but such pages with status \
404 or 5xx is an error whose kind is those statuses.

The status must also be the old one for a trailing slash, for another method, and for a parameter that is repeated, \
empty or absent. Frameworks differ in all of these."""


class HttpKind(ServerKind):
    search_size = 200  # each input starts a server on both sides

    def launch(self, site: Site) -> AbstractContextManager[Launch]:
        return self.launch_with_server(site, "likewise.verifier.kinds.http.program")

    def describe(self) -> str:
        return _DESCRIPTION.format(command=self.target, now=FROZEN_AT)

    def knowledge(self, context: InputContext) -> InputKnowledge:
        return HttpKnowledge(context)
