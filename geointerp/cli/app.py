"""The geointerp command."""

import ctypes
import gc
import logging
import os
import platform
import signal
import sys
from typing import Annotated

import typer

from geointerp import __version__
from geointerp.cli import commands, streams
from geointerp.cli.flags import spread_file_lists, with_options
from geointerp.errors import OutputError

# M_ARENA_MAX, M_MMAP_THRESHOLD at its largest, and M_TRIM_THRESHOLD.
_MALLOC = {-8: 1, -3: 32 * 2**20, -1: 256 * 2**20}

app = typer.Typer(
    name="geointerp",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="rich" if sys.stdout and sys.stdout.isatty() else None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command, options in commands.COMMANDS.items():
    app.command()(with_options(command, options))


def _show_version(asked: bool) -> None:
    if asked:
        print(f"geointerp {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version."),
    ] = False,
) -> None:
    """Maps from magnetic surveys and air-quality stations."""


def _reuse_memory() -> None:
    """Have glibc keep freed memory for any thread. Fresh pages take a tenth of a large run."""
    if platform.libc_ver()[0] == "glibc":
        for setting, value in _MALLOC.items():
            ctypes.CDLL(None).mallopt(setting, value)


def main() -> None:
    _reuse_memory()
    # Threads that spin while they wait make a run ten times slower on a busy machine.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # large tensors then take fewer page faults
    gc.set_threshold(200_000)  # collecting during the imports would take a fifth of their time
    sys.setswitchinterval(1e-4)  # or array work waits 5 ms at every call while torch is imported
    # Unwind on SIGTERM as on Ctrl-C, so that drafts and locks are removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    results = streams.guard()
    try:
        app(spread_file_lists(sys.argv[1:]), prog_name="geointerp")
    except SystemExit as stop:
        # All is written and closed by now, and unloading torch would take a third of a second.
        code = int(stop.code or 0)
        logging.shutdown()
        sys.stdout.flush()
        if results.failure and not code:
            print(f"geointerp: cannot write to stdout: {results.failure}", file=sys.stderr)
            code = OutputError.exit_code
        sys.stderr.flush()
        os._exit(code)
