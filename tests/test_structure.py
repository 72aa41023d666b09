"""Rules about where things stand in the source, beyond those that import-linter holds."""

import ast
import re
from contextlib import closing
from functools import cache
from importlib import import_module
from pathlib import Path

import pytest

import gitmesh
from gitmesh.domain.catalog import CATALOG
from gitmesh.store import index
from gitmesh.store.tables import Table

PACKAGE = Path(gitmesh.__file__).parent
# The methods of `Repo` that take git's own arguments.
RAW_GIT = {"git", "ask", "run", "ahead", "command"}
CREATES = re.compile(r"CREATE (?:VIRTUAL )?TABLE (?:IF NOT EXISTS )?(\w+)")
USES = re.compile(r"\b(?:FROM|JOIN|INTO|UPDATE) (\w+)")
# The methods of `Db` and `Table` that take SQL.
RUNS_SQL = {"execute", "executemany", "one", "all", "value", "column", "first", "page", "query"}
# Conditions on the columns that tables share, and further queries of the tables of tasks.
SQL_BESIDE_ITS_TABLE = {"domain/core/rows.py"} | {
    f"domain/tasks/{name}.py" for name in ("chains", "listing", "readiness", "states")
}


@cache
def modules():
    """The syntax of each module, by its path inside the package."""
    paths = sorted(PACKAGE.rglob("*.py"))
    return {path.relative_to(PACKAGE): ast.parse(path.read_bytes()) for path in paths}


def raw_git_lines(tree):
    """The lines that give git its arguments: through a `Repo`, or in a command of their own."""
    found = []
    for node in ast.walk(tree):
        match node:
            case ast.Call(func=ast.Attribute(value=owner, attr=method)) if method in RAW_GIT:
                if method == "git" or re.search(r"(repo|checkout|worktree)$", ast.unparse(owner)):
                    found.append(node.lineno)
            case ast.List(elts=[ast.Constant(value="git"), _, *_]):
                found.append(node.lineno)
    return found


@pytest.mark.slow
def test_raw_git_commands_stand_only_in_the_git_package():
    # The demo runs the git commands that a user would type.
    outside = [
        f"{path}:{line}"
        for path, tree in modules().items()
        if path.parts[0] != "git" and not path.match("cli/demo*.py")
        for line in raw_git_lines(tree)
    ]
    assert outside == []


@pytest.mark.parametrize(
    "source",
    ['tx.repo.git("status")', 'repo.ask("rev-parse", "HEAD")', 'subprocess.run(["git", "gc"])'],
)
def test_a_raw_git_command_is_recognised(source):
    assert raw_git_lines(ast.parse(source)) == [1]


@cache
def strings(path):
    constants = (node for node in ast.walk(modules()[path]) if isinstance(node, ast.Constant))
    return [node.value for node in constants if isinstance(node.value, str)]


def tables_in(path, pattern):
    return {name for string in strings(path) for name in pattern.findall(string)}


def test_refs_are_moved_only_where_the_expected_value_is_named():
    movers = {path.as_posix() for path in modules() if "update-ref" in strings(path)}
    assert movers == {"git/refs.py", "git/advancing.py"}


def test_a_tables_sql_stays_in_the_package_that_creates_it():
    owners = {table: path.parent for path in modules() for table in tables_in(path, CREATES)}
    assert owners["tasks"] == Path("domain/tasks") and owners["records"] == Path("store")
    assert "tasks" in tables_in(Path("domain/tasks/dependencies.py"), USES)
    strays = [
        f"{path} uses {table}, of {owners[table]}"
        for path in modules()
        for table in sorted(tables_in(path, USES) & owners.keys())
        if path.parent != owners[table]
    ]
    assert strays == []


def sql_lines(tree):
    """The lines that write SQL, or run it."""
    found = set()
    for node in ast.walk(tree):
        match node:
            case ast.Call(func=ast.Name(id="Sql")):
                found.add(node.lineno)
            case ast.Call(func=ast.Attribute(value=owner, attr=method)) if method in RUNS_SQL:
                if re.search(r"(\bdb|TABLE)$", ast.unparse(owner)):
                    found.add(node.lineno)
    return sorted(found)


def may_have_sql(path):
    """Whether a module creates a table, is the fold of one, or is where the shared SQL stands."""
    if path.parts[0] == "store" or path.as_posix() in SQL_BESIDE_ITS_TABLE:
        return True
    return path.stem.endswith("_fold") or bool(tables_in(path, CREATES))


@pytest.mark.slow
def test_only_a_tables_owner_writes_or_runs_its_sql():
    with_sql = {path: lines for path, tree in modules().items() if (lines := sql_lines(tree))}
    assert {path.as_posix() for path in with_sql} >= SQL_BESIDE_ITS_TABLE
    assert {path: lines for path, lines in with_sql.items() if not may_have_sql(path)} == {}


@pytest.mark.parametrize(
    "source",
    ['Sql("task = :task")', "tx.db.one(query)", 'tasks.TABLE.all(db, "WHERE parts")'],
)
def test_sql_is_recognised(source):
    assert sql_lines(ast.parse(source)) == [1]


def test_each_row_type_has_just_its_tables_columns():
    tables = {}
    for path in modules():
        if path.parts[0] == "domain" and tables_in(path, CREATES):
            module = import_module(".".join(["gitmesh", *path.with_suffix("").parts]))
            tables |= {each.name: each for each in vars(module).values() if isinstance(each, Table)}
    assert {"tasks", "claims", "messages"} <= tables.keys()
    only_for_order = {"edges": {"rank"}}
    with closing(index.temporary(CATALOG.tables())) as db:
        for name, table in tables.items():
            columns = set(db.column("SELECT name FROM pragma_table_info(?)", [name]))
            assert set(table.row_type._fields) == columns - only_for_order.get(name, set()), name
