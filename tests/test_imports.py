import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import oddsift

SOURCE = Path(oddsift.__file__).parent
ARCHITECTURE = Path(__file__).parents[1] / "docs" / "architecture.md"


def layers():
    """Each package or top-level module, with its row in the architecture page's table."""
    rows = re.findall(r"^\| (`.*?) \|", ARCHITECTURE.read_text("utf-8"), re.MULTILINE)
    return {name: k for k, row in enumerate(rows) for name in re.findall(r"`(\w+)", row)}


def module_name(path):
    parts = path.relative_to(SOURCE.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


MODULES = {module_name(path): path for path in SOURCE.rglob("*.py")}


def imported(path):
    """The modules that a file imports at its top. An import inside a function is not counted."""
    for node in ast.parse(path.read_text("utf-8")).body:
        if isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
            names = [name if name in MODULES else node.module for name in names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (name for name in names if name.startswith("oddsift."))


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
            used = {name.split(".")[1] for name in imported(path)}
            used |= late_imports(path) - {"report"}
            upward += [(path.name, other) for other in used if rank.get(other, 0) > rank[layer]]
    assert not upward


def test_no_modules_import_each_other_in_a_circle():
    graph = {name: set(imported(path)) for name, path in MODULES.items()}
    assert set(TopologicalSorter(graph).static_order()) == set(MODULES)
