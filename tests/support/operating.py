"""Run `likewise` commands as an operator would, without paying for Python's start each time."""

import multiprocessing
import os
from contextlib import contextmanager

from typer.testing import CliRunner

from likewise.cli.main import app


def likewise(settings, *arguments):
    """Run a client command in this process, and give what it prints. Its errors are raised."""
    result = CliRunner().invoke(app, arguments, env=_variables(settings), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@contextmanager
def worker_process(settings, **variables):
    """`likewise worker --until-idle` in a process of its own, which does not outlive the block."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["likewise.worker.worker", "likewise.llm.model_client", "likewise.cli.main"])
    process = context.Process(target=_work, args=({**_variables(settings), **variables},))
    process.start()
    try:
        yield process
    finally:
        process.kill()
        process.join()


def _work(variables):
    os.environ.update(variables)
    app(["worker", "--until-idle"])


def _variables(settings):
    return {"LIKEWISE_DATABASE_URL": settings.database_url.get_secret_value(), "LIKEWISE_HOME": str(settings.home)}
