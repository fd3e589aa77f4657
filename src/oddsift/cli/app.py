"""The commands under one name, and the one place where a fault becomes a message."""

import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from cyclopts import App, CycloptsError, MissingArgumentError, Parameter, UnusedCliTokensError

from oddsift.cli import screen
from oddsift.report.terminal import Page
from oddsift.runtime.messages import InputError

# Each is a function in the module of the same name. The help lists them in this order.
COMMANDS = (
    "demo",
    "scan",
    "rank",
    "monitor",
    "watch",
    "review",
    "feedback",
    "evaluate",
    "fit",
    "inspect",
)
BAD_INPUT = 2
_QUOTE = 'To name several files as one table, quote the pattern: "logs/*.csv".'
_COMPARE = f"A history goes after --history, and a model after --model. {_QUOTE}"
_SPARE_FILE = {
    "scan": _COMPARE,
    "rank": _COMPARE,
    "review": _COMPARE,
    "watch": "The records come on standard input: oddsift watch --model MODEL < FILE.",
}

app = App(
    name="oddsift",
    help="Which records to look at first, which groups of them form a pattern, and why.",
    help_epilogue="Start with: oddsift demo. For the options of a command: oddsift COMMAND --help.",
    help_format="plaintext",
    default_parameter=Parameter(negative=(), json_dict=False, json_list=False),
    print_error=False,
    exit_on_error=False,
)
for place, name in enumerate(COMMANDS):
    app.command(getattr(import_module(f"oddsift.cli.commands.{name}"), name), sort_key=place)


def run(arguments: Sequence[str]) -> int:
    """Carry out one command line, and give its exit status."""
    messages = Page(sys.stderr)
    try:
        with screen.shown_on(messages):
            command, bound, _ = app.parse_args(arguments)
            if command.__name__ in COMMANDS:
                _take_back_ctrl_c()
            return int(command(*bound.args, **bound.kwargs) or 0)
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


def _take_back_ctrl_c() -> None:
    """Importing Polars sets a handler under which a read that waits for input is never broken."""
    import_module("polars")
    signal.signal(signal.SIGINT, signal.getsignal(signal.SIGINT))


def _usage_problem(error: CycloptsError, arguments: Sequence[str]) -> str:
    error.verbose = False
    problem = " ".join(str(error).split())
    if isinstance(error, MissingArgumentError) and error.argument and not error.keyword:
        problem = f"{error.argument.name} is required."
    if isinstance(error, UnusedCliTokensError) and error.unused_tokens:
        advice = _SPARE_FILE.get(arguments[0], _QUOTE)
        problem = f"{error.unused_tokens[0]!r} is one argument too many. {advice}"
    command = f" {arguments[0]}" if arguments[0] in COMMANDS else ""
    return f"{problem} See 'oddsift{command} --help'."
