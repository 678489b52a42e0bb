"""The commands, by name."""

import typer

from transfer_lib.cli.attack import attack
from transfer_lib.cli.audit import audit
from transfer_lib.cli.benchmark import benchmark
from transfer_lib.cli.evaluate import evaluate
from transfer_lib.cli.messages import with_plain_errors
from transfer_lib.cli.methods import check, describe, list_methods
from transfer_lib.cli.train import train

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def transfer_lib() -> None:
    """Transferable adversarial examples, on models that you load."""


app.command()(with_plain_errors(audit))
app.command()(with_plain_errors(benchmark))
app.command()(with_plain_errors(attack))
app.command()(with_plain_errors(evaluate))
app.command()(with_plain_errors(train))
app.command()(with_plain_errors(check))
app.command("list")(with_plain_errors(list_methods))
app.command()(with_plain_errors(describe))
