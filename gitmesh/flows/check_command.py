"""Which command the project's check is, and what to suggest when none is set."""

from __future__ import annotations

import os
import re
import shlex

from gitmesh import config, files
from gitmesh.errors import Invalid
from gitmesh.git.repo import Repo

# A file, what it must contain, and the check that this suggests. The first that fits is taken.
_SUGGESTIONS = (
    ("Makefile", r"(?m)^check *:", "make check"),
    ("Makefile", r"(?m)^test *:", "make test"),
    ("justfile", r"(?m)^test\b.*:", "just test"),
    ("Cargo.toml", "", "cargo test"),
    ("go.mod", "", "go test ./..."),
    ("pnpm-lock.yaml", "", "pnpm test"),
    ("yarn.lock", "", "yarn test"),
    ("bun.lock", "", "bun test"),
    ("package.json", r'"test"\s*:(?!.*no test specified)', "npm test"),
    ("deno.json", "", "deno test"),
    ("uv.lock", "pytest", "uv run pytest -q"),
    ("manage.py", "django", "python manage.py test"),
    ("pytest.ini", "", "pytest -q"),
    ("pyproject.toml", "", "pytest -q"),
    ("tox.ini", "", "tox"),
    ("setup.py", "", "pytest -q"),
    ("gradlew", "", "./gradlew test"),
    ("pom.xml", "", "mvn test"),
    ("mix.exs", "", "mix test"),
    ("Package.swift", "", "swift test"),
    (".rspec", "", "bundle exec rspec"),
    ("composer.json", "phpunit", "vendor/bin/phpunit"),
)


def require(repo: Repo, settings: config.Config, given: str | None) -> str:
    """Return the check: the one `given` with a flag, or else `land.check`. Never a record's."""
    if given is not None:
        if not given.strip() or not files.is_possible_name(given):
            raise Invalid("the check is not a command", 'give one, as in --check "pytest -q"')
        return given.strip()
    if settings.land_check:
        return settings.land_check
    if any(f"{config.PROJECT_FILE}: land.check " in warning for warning in settings.warnings):
        hint = f"read the one in {config.PROJECT_FILE}, and take it with `mesh config accept`"
    elif suggested := suggest(repo):
        hint = f"this project's files suggest `mesh config set land.check {shlex.quote(suggested)}`"
    else:
        hint = "name the command that tests this project: `mesh config set land.check COMMAND`"
    raise Invalid("no check is set, so nothing can be shown to pass", hint)


def suggest(repo: Repo) -> str | None:
    """Guess the check from the files at the top of a checkout."""
    for name, pattern, check in _SUGGESTIONS:
        path = f"{repo.root}/{name}"
        if repo.root and os.path.isfile(path) and os.access(path, os.R_OK):
            content = (files.read(path) or b"").decode(errors="replace")
            if re.search(pattern, content):
                return check
    return None
