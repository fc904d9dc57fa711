"""Imports point one way."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
NUMERICS = ["duelrank.arrays", "duelrank.errors", "duelrank.models", "duelrank.solve"]

# A folder, and the only parts of the project that it may import.
ALLOWED = {
    "consumers": ["duelrank.", "duelrank_consumers"],
    "engine": ["duelrank."],
    "engine/duelrank/arrays": ["duelrank.arrays"],
    "engine/duelrank/models": ["duelrank.arrays", "duelrank.errors", "duelrank.models"],
    "engine/duelrank/solve": NUMERICS,
    "engine/duelrank/display": ["duelrank.display", "duelrank.errors", "duelrank.options"],
    "engine/duelrank/certainty": [
        *NUMERICS,
        *("duelrank.certainty", "duelrank.limits", "duelrank.progress"),
    ],
}
# A folder, and what it may not.
FORBIDDEN = {
    "engine/duelrank/views": ["duelrank.storage", "duelrank.scheduler", "duelrank.publishing"],
    "engine/duelrank/storage": ["duelrank.views", "duelrank.scheduler"],
    "engine/duelrank/ledger": ["duelrank.storage", "duelrank.views", "duelrank.solve"],
    "engine/duelrank/readers": ["duelrank.display", "duelrank.ledger", "duelrank.views"],
    "engine/duelrank/publishing": ["duelrank.scheduler"],
}


def imports(folder):
    found = set()
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                found |= {(path.name, alias.name) for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                found |= {(path.name, f"{node.module}.{alias.name}") for alias in node.names}
    ours = {(file, name) for file, name in found if name.startswith("duelrank")}
    assert ours
    return ours


@pytest.mark.parametrize("folder", ALLOWED)
def test_a_layer_imports_only_what_is_below_it(folder):
    assert [e for e in imports(folder) if not e[1].startswith(tuple(ALLOWED[folder]))] == []


@pytest.mark.parametrize("folder", FORBIDDEN)
def test_a_stage_does_not_import_a_later_one(folder):
    assert [e for e in imports(folder) if e[1].startswith(tuple(FORBIDDEN[folder]))] == []
