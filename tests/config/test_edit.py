import pytest

from gitmesh import Invalid, NotFound, Refused
from gitmesh.config.toml_text import with_setting


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "[claims]\nguard = NEW\n"),
        ("# mine", "# mine\n\n[claims]\nguard = NEW\n"),
        (
            '[ Claims ] # a\n# b\n  Guard  = "o#" # c\nttl = "1h"\n',
            '[ Claims ] # a\n# b\n  Guard  = NEW # c\nttl = "1h"\n',
        ),
        ('# a\nclaims.guard = "off" # b\n', "# a\nclaims.guard = NEW # b\n"),
        ('claims.ttl = "1h"\n[sync]\n', 'claims.ttl = "1h"\nclaims.guard = NEW\n[sync]\n'),
        (
            '[claims]\nignore = [\n"[a]", # b\n]\n\n# c\n[sync]\nguard = 1\n',
            '[claims]\nignore = [\n"[a]", # b\n]\nguard = NEW\n\n# c\n[sync]\nguard = 1\n',
        ),
        ('[claims]\nguard = [ # a\n"#", # b\n] # c\n', "[claims]\n# a\n# b\nguard = NEW # c\n"),
        ('# a\nclaims = { ttl = "1h" } # b\n', '# a\n# b\n[claims]\nttl = "1h"\nguard = NEW\n'),
    ],
)
def test_an_edit_keeps_comments_and_layout(before, after):
    assert with_setting(before, "claims.guard", "block") == after.replace("NEW", '"block"')


def test_a_file_keeps_its_bom_and_line_ends(repo, paths):
    saved = '\ufeff# Ours\r\n[claims]\r\nguard = "pause" # why\r\n'
    paths["project"].write_bytes(saved.encode())
    repo.mesh("config", "set", "claims.guard", "BLOCK", "--project")
    assert paths["project"].read_bytes() == saved.replace("pause", "block").encode()


def test_values_are_typed_as_at_a_shell_and_an_empty_one_unsets(repo, setting):
    for key, typed, value in [
        ("sync.auto", "TRUE", True),
        ("brief.budget", "9000", 9000),
        ("checks.commands", "true", ["true"]),
        ("claims.ignore", "[Bb]uild/, *.gen", ["[Bb]uild/", "*.gen"]),
        ("taint.exempt", '["a,b", "c\\"\\n[sync]"]', ["a,b", 'c"\n[sync]']),
        ("claims.ignore", "[]", []),
    ]:
        repo.api().config_set(key, typed)
        assert setting(key) == (value, "clone")
    repo.api().config_set("brief.budget", "")
    assert setting("brief.budget") == (2400, "default")


def test_a_bad_setting_is_refused_and_writes_nothing(repo, paths):
    before = paths["clone"].read_bytes()
    for key, typed in [
        ("brief.budget", "9001"),
        ("claims.ttl", "soon"),
        ("claims.guard", "maybe"),
        ("files.protected", "!.env"),
        ("claims.ignore", '["a"'),
        ("sync.namespace", "main"),
    ]:
        with pytest.raises(Invalid):
            repo.api().config_set(key, typed)
    with pytest.raises(NotFound) as error:
        repo.api().config_set("claims.gaurd", "off")
    assert "claims.guard" in error.value.hint
    with pytest.raises(NotFound, match="no remote"):
        repo.api().config_set("sync.remote", "nowhere")
    with pytest.raises(Invalid, match="project"):
        repo.api().config_set("sync.auto", "true", layer="project")
    with pytest.raises(Refused):
        repo.agent("worker").config_set("claims.guard", "off")
    assert paths["clone"].read_bytes() == before and not paths["project"].exists()


def test_a_value_that_another_layer_overrides_is_saved_with_a_warning(repo, paths):
    paths["project"].write_text('claims.guard = "block"\n')
    mesh = repo.api()
    assert mesh.config_set("claims.guard", "off")["value"] == "block"
    assert "the project value is the one in force" in mesh.warnings[0]


def test_setting_a_value_mends_a_bad_one(repo, paths, setting):
    paths["clone"].write_text('[claims]\nguard = "blok"\n')
    repo.mesh("config", "set", "claims.guard", "block")
    assert setting("claims.guard") == ("block", "clone")


def test_a_committed_link_is_not_written_through(repo, paths):
    paths["user"].write_text("")
    paths["project"].symlink_to(paths["user"])
    with pytest.raises(Invalid, match="symbolic link"):
        repo.api().config_set("claims.guard", "block", layer="project")
    assert paths["user"].read_text() == ""
