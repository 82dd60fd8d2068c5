"""The console over plain HTTP, as on-call uses it with no JavaScript."""

import re
from html import unescape
from urllib.parse import urlencode

from markupsafe import Markup

from likewise.rollouts import rollout_steps, rollouts
from likewise.rollouts.rollout import NewRollout
from likewise.runs import tasks
from tests.support.api import Api


class Console:
    def __init__(self, ctx, name="ada", role="oncall"):
        api = Api(ctx)
        self.client = api.client()
        self.client.post("/sign-in", data={"token": api.token(name, role)})

    def html(self, path):
        reply = self.client.get(path)
        assert reply.status_code == 200, reply.text
        return reply.text

    def text(self, path):
        return words(self.html(path))

    def buttons(self, path):
        """Each as the arguments of `ask`."""
        forms = re.findall(r'action="/confirm".*?</form>', self.html(path), re.DOTALL)
        return [tuple(_fields(form).values()) for form in forms]

    def ask(self, action, on="", cause=None):
        query = {name: value for name, value in {"action": action, "on": on, "cause": cause}.items() if value}
        path = f"/confirm?{urlencode(query)}"
        return Asked(self.client, path, self.html(path))


class Asked:
    def __init__(self, client, path, html):
        self._client, self._path, self._html = client, path, html
        self.text = words(html)

    def listed(self, part):
        """The text of each row of one of the question's tables."""
        table = re.search(rf'id="{part}".*?</table>', self._html, re.DOTALL)
        return [words(row) for row in re.findall(r"<tr>.*?</tr>", table[0], re.DOTALL)[1:]] if table else []

    def yes(self, reason="Totals look wrong."):
        form = re.search(r'<form class="card" method="post">.*?</form>', self._html, re.DOTALL)[0]
        return self._client.post(self._path, data={**_fields(form), "reason": reason})


def words(html):
    main = re.search(r"<main.*</main>", html, re.DOTALL)
    return Markup((main[0] if main else html).replace("<td", " <td").replace("<br>", " ")).striptags()


def _fields(form):
    return {name: unescape(value) for name, value in re.findall(r'name="(\w+)" value="(.*?)"', form)}


def store_rollout(scene, name, status="live", step=0):
    """A rollout that has reached `step`, for what only reads or orders."""
    policy, task_id = scene.run.project.config.rollout, scene.tasks[name]
    names = {"id": f"rollout_{task_id}", "name": name, "flag": name, "slot": name, "commit": scene.run.base_commit}
    with scene.ctx.db.transaction() as tx:
        new = rollouts.create(tx, NewRollout(run_id=scene.run.id, thread_id=task_id, attempt=1, policy=policy, **names))
        changes = "status = %(new)s, holds = true, step = %(step)s, target = %(to)s, percent = %(to)s, read_at = now()"
        rollout = rollouts.update(tx, new, changes, new=status, step=step, to=policy.steps[step])
        rollout_steps.start(tx, rollout)
        tx.execute("UPDATE threads SET node = 'roll_out' WHERE id = %s", (task_id,))
        tasks.set_status(tx, task_id, "rolling_out")
        if status == "promoted":
            rollouts.update(tx, rollout, "ended_at = now()")
            tasks.set_status(tx, task_id, "done")
            tx.execute("UPDATE threads SET node = 'done', finished = true WHERE id = %s", (task_id,))


def pretend_a_worker(ctx):
    """One that is alive, and takes no job."""
    with ctx.db.transaction() as tx:
        tx.execute("INSERT INTO procrastinate_workers (last_heartbeat) VALUES (now() + interval '1 hour')")
