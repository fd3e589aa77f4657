"""The commands under one name, and the one place where a fault becomes a message."""

import sys
from collections.abc import Sequence
from importlib import import_module

from cyclopts import App, CycloptsError, Parameter, UnusedCliTokensError

from oddsift.cli import screen
from oddsift.report.terminal import Page
from oddsift.runtime.messages import InputError

# Each is a function in the module of the same name. The help lists them in this order.
COMMANDS = ("demo", "scan", "rank", "monitor", "watch", "fit", "inspect")
BAD_INPUT = 2

app = App(
    name="oddsift",
    help="Which records to look at first, which groups of them form a pattern, and why.",
    help_epilogue="Start with: oddsift demo. For the options of a command: oddsift COMMAND --help.",
    help_format="plaintext",
    default_parameter=Parameter(negative=(), json_dict=False, json_list=False),
    result_action="return_int_as_exit_code_else_zero",
    print_error=False,
    exit_on_error=False,
    suppress_keyboard_interrupt=False,
)
for place, name in enumerate(COMMANDS):
    app.command(getattr(import_module(f"oddsift.cli.commands.{name}"), name), sort_key=place)


def run(arguments: Sequence[str]) -> int:
    """Carry out one command line, and give its exit status."""
    messages = Page(sys.stderr)
    try:
        with screen.shown_on(messages):
            return int(app(arguments))
    except BrokenPipeError:
        return 0
    except InputError as error:
        problem = str(error)
    except CycloptsError as error:
        problem = _usage_problem(error, arguments)
    except MemoryError:
        problem = "out of memory; try fewer rows, or leave columns out with --ignore"
    messages.line(f"oddsift: error: {problem}", "red")
    return BAD_INPUT


def _usage_problem(error: CycloptsError, arguments: Sequence[str]) -> str:
    error.verbose = False
    problem = " ".join(str(error).split())
    if isinstance(error, UnusedCliTokensError):
        problem += ' To name several files as one table, quote the pattern: "logs/*.csv".'
    command = f" {arguments[0]}" if arguments[0] in COMMANDS else ""
    return f"{problem} See 'oddsift{command} --help'."
