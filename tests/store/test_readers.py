"""One use of the mesh reads the index through one connection, and never gets an old answer."""

import sqlite3

import pytest

from gitmesh.events import Caller
from gitmesh.gate import Gate
from gitmesh.store.finding import find_mesh


@pytest.fixture
def gate(repo):
    repo.api().task_create("First")
    repo.api().task_create("Second")
    gate = Gate(find_mesh(str(repo.path), repo.computer.env), str(repo.path), Caller())
    yield gate
    gate.store.close()


def read(gate):
    """Return the connection of a read, and how many tasks it saw."""
    with gate.read() as tx:
        assert not tx.session.behind
        return tx.db, tx.db.value("SELECT count(*) FROM tasks")


def test_the_next_read_has_the_same_connection_and_sees_what_others_wrote(repo, gate):
    connection, _ = read(gate)
    repo.api().task_create("Third")
    assert read(gate) == (connection, 3)


def test_it_sees_an_index_that_another_process_has_built_anew(repo, gate):
    connection, _ = read(gate)
    for file in (repo.path / ".git/mesh").glob("index-*"):
        file.unlink()
    repo.mesh("task", "create", "Third")
    later, count = read(gate)
    assert later is not connection and count == 3


def test_a_read_within_a_read_leaves_the_outer_ones_snapshot_alone(repo, gate):
    with gate.read() as outer:
        repo.api().task_create("Third")
        assert read(gate)[1] == 3
        assert outer.db.value("SELECT count(*) FROM tasks") == 2
    assert read(gate)[1] == 3


def test_a_query_that_an_error_cut_short_does_not_hold_the_next_read_back(repo, gate):
    with pytest.raises(KeyError), gate.read() as tx:
        unfinished = tx.db.execute("SELECT id FROM records")
        raise KeyError(next(unfinished))
    repo.api().task_create("Third")
    assert read(gate)[1] == 3


def test_the_connection_is_closed_when_the_use_is_over(gate):
    connection, _ = gate.guarded(lambda: read(gate))
    with pytest.raises(sqlite3.ProgrammingError, match="closed"):
        connection.execute("SELECT 1")
