import pytest
from hypothesis import HealthCheck, settings

from tests.support.world import World

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


@pytest.fixture
def repo(world):
    """A repository with a local mesh."""
    return world.computer().repository()


@pytest.fixture
def origin(world):
    return world.remote()


@pytest.fixture
def laptop(world, origin):
    """A clone that shares its mesh through `origin`."""
    return world.computer("laptop").clone(origin)


@pytest.fixture
def desktop(world, origin):
    """Another computer's clone of `origin`."""
    return world.computer("desktop").clone(origin)
