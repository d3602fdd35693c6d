import ast
from pathlib import Path

import fewvox

ROOT = Path(fewvox.__file__).parent


def borrowed(source):
    """The names that a module's kernels take from other modules of ours, directly or through its own constants."""
    tree, found = ast.parse(source), set()
    imports = (node for node in tree.body if isinstance(node, ast.ImportFrom) and node.module.startswith("fewvox"))
    foreign = {alias.asname or alias.name for node in imports for alias in node.names}
    for node in tree.body:
        if isinstance(node, ast.Assign) and foreign & names(node.value):
            foreign |= names(node.targets[0])
        if isinstance(node, ast.FunctionDef) and "kernel" in map(ast.unparse, node.decorator_list):
            found |= foreign & names(*node.body)
    return found


def names(*nodes):
    return {name.id for node in nodes for name in ast.walk(node) if isinstance(name, ast.Name)}


def test_a_borrowed_constant_is_noticed():
    assert borrowed("from fewvox.a import A\nB = 2 * A\nC = 3\n@kernel\ndef f():\n    return B + C") == {"B"}


def test_no_kernel_can_keep_a_stale_value_from_another_module():
    found = {path.name: borrowed(path.read_text(encoding="utf-8")) for path in ROOT.rglob("*.py")}
    assert {name: taken for name, taken in found.items() if taken} == {}
