"""The command group."""

from typing import Any

import click

from scratchlab.cli.add import add
from scratchlab.cli.explain import explain
from scratchlab.cli.init import init
from scratchlab.cli.inspect import inspect
from scratchlab.cli.predict import predict
from scratchlab.cli.remove import remove
from scratchlab.cli.ui import ui
from scratchlab.cli.upgrade import upgrade
from scratchlab.errors import InputError
from scratchlab.study.execution.garbage_collection import reduce_garbage_collection


class CommandGroup(click.Group):
    """Prints an error that the user can correct as one line, with no traceback."""

    def invoke(self, context: click.Context) -> Any:
        reduce_garbage_collection()
        try:
            return super().invoke(context)
        except BrokenPipeError:  # click exits silently, as `| head` expects
            raise
        except (InputError, OSError) as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=CommandGroup, commands=[init, inspect, add, remove, predict, explain, ui, upgrade])
@click.version_option(package_name="scratchlab")
def main() -> None:
    """Run from-scratch classifiers beside scikit-learn's, on public data or your own."""
