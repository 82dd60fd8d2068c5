"""GitHub Enterprise's and GitLab's APIs for pull requests on loopback, as documented. They serve no git."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

TOKEN = "token-0123456789abcdef"
REPO_ID = 7
_PAGE = 2  # a host may give fewer than were asked for


class GitHost:
    """`pulls` is its state, oldest first. `faults` maps a method to what its next requests get instead:
    (status, headers, body), or "lost" for a request that takes effect and gets no answer.
    """

    def __init__(self):
        self.pulls, self.requests, self.faults = [], [], {}
        host = self

        class Handler(BaseHTTPRequestHandler):
            def answer(self):
                sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
                host.requests.append((self.command, self.path))
                fault = (host.faults.get(self.command) or [None]).pop(0)
                reply = fault
                if fault in (None, "lost"):
                    reply = host.handle(self.command, urlsplit(self.path), self.headers, sent)
                if fault == "lost":
                    return
                status, headers, body = reply
                content = json.dumps(body).encode()
                self.send_response(status)
                for name, value in {**headers, "Content-Length": len(content)}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

            do_GET = do_POST = do_PATCH = do_PUT = answer

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.site = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.site}/{self.path}.git"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()

    def add(self, branch, repo=REPO_ID, state="open", **fields):
        pull = {"number": len(self.pulls) + 1, "branch": branch, "repo": repo, "state": state, "body": None, **fields}
        self.pulls.append(pull)
        return pull

    def handle(self, method, url, headers, sent):
        if not url.path.startswith(self.root):
            return 404, {}, {"message": "Not Found"}
        if headers.get("Authorization") != f"Bearer {TOKEN}":
            return 401, {}, {"message": self.unauthorized}
        route = (method, *url.path.removeprefix(self.root).split("/")[1:])
        if route == ("GET",):
            return 200, {}, {"id": REPO_ID, "default_branch": "trunk", "owner": {"login": "acme"}}
        if route == ("GET", self.collection):
            return self._list(url.path, dict(parse_qsl(url.query)))
        if len(sent.get(self.body) or "") > self.limit:
            return self.too_long
        if route == ("POST", self.collection):
            branch = sent[self.head]
            if any((each["branch"], each["repo"], each["state"]) == (branch, REPO_ID, "open") for each in self.pulls):
                return self.exists
            return (
                201,
                {},
                self.shown(self.add(branch, base=sent[self.base], title=sent["title"], body=sent[self.body])),
            )
        if route[:2] == (self.update, self.collection):
            pull = self.pulls[int(route[2]) - 1]
            pull |= {"body": sent[self.body], "title": sent.get("title", pull.get("title"))}
            return 200, {}, self.shown(pull)
        return 404, {}, {"message": "Not Found"}

    def _list(self, path, query):
        found = [self.shown(pull) for pull in reversed(self.pulls) if self.matches(pull, query)]
        page, headers = int(query.get("page", 1)), {}
        if len(found) > page * _PAGE:
            headers["Link"] = f'<{self.site}{path}?{urlencode({**query, "page": page + 1})}>; rel="next"'
        return 200, headers, found[(page - 1) * _PAGE : page * _PAGE]


class GitHub(GitHost):
    path, root, collection, update = "acme/shop", "/api/v3/repos/acme/shop", "pulls", "PATCH"
    head, base, body, limit = "head", "base", "body", 65_536
    unauthorized = "Bad credentials"
    exists = (422, {}, {"message": "Validation Failed", "errors": [{"message": "A pull request already exists"}]})
    too_long = (422, {}, {"message": "Validation Failed", "errors": [{"message": "body is too long"}]})
    rate_limited = (403, {"Retry-After": "90"}, {"message": "You have exceeded a secondary rate limit."})

    def matches(self, pull, query):
        in_state = query.get("state", "open") in ("all", self.shown(pull)["state"])
        return in_state and query.get("head") in (None, f"acme:{pull['branch']}")

    def shown(self, pull):
        return {
            "number": pull["number"],
            "html_url": f"{self.site}/{self.path}/pull/{pull['number']}",
            "state": {"merged": "closed"}.get(pull["state"], pull["state"]),
            "merged_at": {"merged": "2020-01-01T00:00:00Z"}.get(pull["state"]),
            "body": pull["body"],
            "head": {"ref": pull["branch"], "repo": {"id": pull["repo"]}},
        }


class GitLab(GitHost):
    path, root, collection, update = "acme/web/shop", "/api/v4/projects/acme%2Fweb%2Fshop", "merge_requests", "PUT"
    head, base, body, limit = "source_branch", "target_branch", "description", 1_048_576
    unauthorized = "401 Unauthorized"
    exists = (409, {}, {"message": ["Another open merge request already exists for this source branch: !1"]})
    too_long = (400, {}, {"message": {"description": ["is too long"]}})
    rate_limited = (429, {"Retry-After": "90"}, "Retry later")

    def matches(self, pull, query):
        in_state = query.get("state", "all") in ("all", self.shown(pull)["state"])
        return in_state and query.get("source_branch") in (None, pull["branch"])

    def shown(self, pull):
        return {
            "id": pull["number"] + 1000,
            "iid": pull["number"],
            "web_url": f"{self.site}/{self.path}/-/merge_requests/{pull['number']}",
            "state": {"open": "opened"}.get(pull["state"], pull["state"]),
            "description": pull["body"],
            "source_branch": pull["branch"],
            "source_project_id": pull["repo"],
        }
