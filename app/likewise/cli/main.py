"""The `likewise` command. Its modules import anything heavy inside the command, so that it starts quickly."""

import sys

import typer

from likewise.base.errors import BadInput, LikewiseError
from likewise.cli.commands import (
    console_command,
    doctor_command,
    handover_commands,
    oncall_commands,
    pr_command,
    prune_command,
    report_commands,
    retire_command,
    review_commands,
    rollout_commands,
    run_command,
    serve_commands,
    setup_commands,
    status_commands,
    token_commands,
    verify_command,
)
from likewise.cli.output import safe

app = typer.Typer(
    help="Rewrite legacy code with a language model, and show that the result behaves like the original.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
)
# `--help` lists the commands in this order.
for _module in (
    *(setup_commands, doctor_command, verify_command, retire_command, run_command, status_commands),
    *(review_commands, handover_commands, pr_command, oncall_commands, rollout_commands, report_commands),
    *(serve_commands, console_command, token_commands, prune_command),
):
    app.add_typer(_module.app)


def main() -> None:
    try:
        app(prog_name="likewise")
    except LikewiseError as error:
        print(f"likewise: {safe(error)}", file=sys.stderr)
        if isinstance(error, BadInput):
            sys.exit(2)
        sys.exit(1)
