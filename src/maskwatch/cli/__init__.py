"""The `maskwatch` command. Each command's module imports its heavy libraries only when it runs."""

import atexit
import gc
import io
import sys

import typer

from maskwatch.cli import bench, check, demo, evaluate, export, people, serve, train
from maskwatch.core.errors import MaskwatchError
from maskwatch.core.secrets import redact

app = typer.Typer(
    help="Tells who wears a mask, whether it is worn properly, and what kind it is.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(demo.demo)
app.command()(check.check)
app.command()(serve.serve)
app.add_typer(people.app, name="people")
app.command("eval")(evaluate.evaluate)
app.command()(bench.bench)
app.command(epilog=train.LISTING)(train.train)
app.command()(export.export)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("maskwatch", version("maskwatch"))
        raise typer.Exit


@app.callback()
def _options(_: bool = typer.Option(False, "--version", callback=_show_version, help="Show the version.")) -> None:
    pass


def main() -> None:
    """Runs the command. A fault in what the user gave is one line on standard error and exit status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # OpenVINO imports its converter if it can. No command needs that, and it takes a twentieth of a second.
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
    atexit.register(gc.freeze)  # a last collection would take a tenth of a second, and free nothing that matters
    # Usage errors repeat what was typed, so an address gets no further unless it is a source to watch.
    arguments = sys.argv[1:]
    if arguments[:1] not in (["check"], ["serve"]):
        arguments = [redact(argument) for argument in arguments]
    try:
        app(arguments, prog_name="maskwatch")
    except (MaskwatchError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
