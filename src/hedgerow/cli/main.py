"""The `hedgerow` command: runs the module that is named, and turns its ending into an exit status."""

import io
import os
import signal
import sys
from importlib import import_module
from typing import cast

from hedgerow.cli.options import command_line
from hedgerow.errors import UserError, first_line

EXTRAS = {"serve": "serve", "swap": "serve", "evaluate": "evaluate"}  # of hedgerow-slim, by command


def _what_to_install(command: str, module: str) -> str:
    extra = EXTRAS.get(command)
    if module in ("pyarrow", "python_calamine") and command in ("predict", "clean", "evaluate"):
        extra = "files"
    if not extra or module in ("torch", "transformers"):
        return f"this needs {module}, which is not installed: install hedgerow in full, with `pip install .`."
    return f"this needs {module}, which is not installed: add it with `pip install './slim[{extra}]'`."


def main() -> int:
    """Run one command, and return its exit status."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    cast(io.TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8")
    command = ""
    try:
        options = vars(command_line().parse_args())
        return import_module(f"hedgerow.cli.{(command := options.pop('command'))}").run(**options) or 0
    except ModuleNotFoundError as error:
        print(f"error: {_what_to_install(command, str(error.name).partition('.')[0])}", file=sys.stderr)
        return 2
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:  # a reader such as `head` has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:  # such as a full disk, met inside a library
        print(f"error: {first_line(error)}.", file=sys.stderr)
        return 2
