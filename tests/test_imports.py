import ast
import re
from pathlib import Path

import oddsift

SOURCE = Path(oddsift.__file__).parent
ARCHITECTURE = Path(__file__).parents[1] / "docs" / "architecture.md"


def layers():
    """Each package or top-level module, with its row in the architecture page's table."""
    rows = re.findall(r"^\| (`.*?) \|", ARCHITECTURE.read_text("utf-8"), re.MULTILINE)
    return {name: k for k, row in enumerate(rows) for name in re.findall(r"`(\w+)", row)}


def imported(path):
    """The layers that a file imports at its top. An import inside a function is not counted."""
    for node in ast.parse(path.read_text("utf-8")).body:
        if isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (name.split(".")[1] for name in names if name.startswith("oddsift."))


def late_imports(path):
    functions = [
        n for n in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(n, ast.FunctionDef)
    ]
    nodes = [
        n for function in functions for n in ast.walk(function) if isinstance(n, ast.ImportFrom)
    ]
    return {node.module.split(".")[1] for node in nodes if node.module.startswith("oddsift.")}


def test_imports_run_one_way():
    rank, upward = layers(), []
    for path in SOURCE.rglob("*.py"):
        layer = path.relative_to(SOURCE).parts[0].removesuffix(".py")
        if not layer.startswith("__"):
            # Results reach their HTML view by a late import, and that is the only way up.
            used = {*imported(path), *late_imports(path) - {"report"}}
            upward += [(path.name, other) for other in used if rank.get(other, 0) > rank[layer]]
    assert not upward
