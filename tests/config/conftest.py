import pytest


@pytest.fixture
def paths(repo):
    """The three config files of `repo`."""
    return {
        "user": repo.computer.home / ".config/gitmesh/config.toml",
        "clone": repo.path / ".git/mesh/config.toml",
        "project": repo.path / ".gitmesh.toml",
    }


@pytest.fixture
def setting(repo):
    def get(key):
        found = repo.api().config_get(key)
        return found["value"], found["source"]

    return get
