"""The commands, by name."""

import typer

from transfer_lib.cli.options import with_plain_errors
from transfer_lib.cli.train import train

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def transfer_lib() -> None:
    """Transferable adversarial examples, on models that you load."""


app.command()(with_plain_errors(train))
