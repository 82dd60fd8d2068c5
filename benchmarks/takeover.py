"""How soon a killed worker's task runs again, on default settings."""

import time

from benchmarks.rig import Site, report, rig
from tests.support.engine import capable, project, wait_for
from tests.support.model_server import Answer, Asked, ModelServer

KILLS = 3


def main() -> bool:
    calls: list[tuple[float, str]] = []

    def never_answers(asked: Asked) -> Answer:
        calls.append((time.time(), asked.headers["Authorization"].split()[1]))
        return capable()(asked).after(3600)

    with rig() as made, ModelServer(never_answers) as model:
        site = Site(made, **model.settings)
        env = {name: {**model.env, "OPENAI_API_KEY": name} for name in map(str, range(KILLS + 1))}
        workers = {name: site.processes.start("worker", **own) for name, own in env.items()}
        site.start(site.repo(project()))
        wait_for(lambda: calls)
        waits = []
        for number in range(1, KILLS + 1):
            time.sleep(1.1)
            killed = time.time()
            site.processes.kill(workers[calls[-1][1]])
            wait_for(lambda number=number: len(calls) > number)
            waits.append(calls[-1][0] - killed)
    lease_s = site.ctx.settings.lease_s
    figures = f"{max(waits):.1f} s at worst in {KILLS} kills, with a lease of {lease_s:g} s"
    return report("A killed worker's task calls the model again", figures, "lease + 5 s", max(waits) <= lease_s + 5)
