"""pygit2 and certificates, of which a slim container has none."""

import sys

_PROGRAM = """
import os
from gitmesh.git import objects
print(os.environ["SSL_CERT_DIR"])
"""


def test_it_loads_without_certificates_and_leaves_the_environment_alone(world):
    repo = world.computer().repository(init=False)
    nowhere = str(repo.path / "nowhere")
    env = {"SSL_CERT_FILE": nowhere, "SSL_CERT_DIR": nowhere}
    assert repo.run(sys.executable, "-c", _PROGRAM, env=env).stdout.strip() == nowhere


_NAMING_FOLDER = """
import sys
from gitmesh import finder
if sys.argv[1] == "ours":
    finder.install()
from gitmesh.git.libgit2 import pygit2
print(pygit2.settings.ssl_cert_dir)
"""


def test_only_our_own_programs_hide_the_certificates(world):
    repo = world.computer().repository(init=False)
    env = {"SSL_CERT_FILE": str(repo.path / "nowhere"), "SSL_CERT_DIR": str(repo.path)}

    def folder(program):
        return repo.run(sys.executable, "-c", _NAMING_FOLDER, program, env=env).stdout.strip()

    assert folder("another's") == str(repo.path)
    assert folder("ours").endswith("gitmesh/git")
