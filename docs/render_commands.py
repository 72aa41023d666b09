"""Writes the reference in docs/commands.md, from each command's own help.

Run it from the repository's root, with the Python that has gitmesh: python -m docs.render_commands
"""

from pathlib import Path

import click

from gitmesh.cli.root import PURPOSES, every_command

PAGE = Path(__file__).with_name("commands.md")
MARK = "<!-- From here on, written by `python -m docs.render_commands`. -->\n"
# Described once, among the conventions.
COMMON = {"--json", "--as", "--help"}
BRIEF = {"--sync", "--key", "--limit"}


def _entry(path: str, command: click.Command) -> list[str]:
    ctx = click.Context(command, info_name=path)
    options = [p for p in command.params if isinstance(p, click.Option) and not COMMON & {*p.opts}]
    usage = [*command.collect_usage_pieces(ctx)[1:]]
    rows = []
    for option in options:
        flags, meaning = option.get_help_record(ctx) or ("", "")
        if BRIEF & {*option.opts} and path != "mesh why":
            usage.insert(0, f"[{flags}]")
        else:
            flags = flags.replace("|", "\\|")
            rows.append(f"| `{flags}` | {option.help or meaning} |")
    table = ["| Option | |", "|---|---|", *rows, ""] if rows else []
    about = "\n\n".join(" ".join(part.split()) for part in (command.help or "").split("\n\n"))
    call = " ".join([path, *["[OPTIONS]"] * bool(rows), *usage])
    example = getattr(command, "example", "")
    return [f"### {path}", "", about, "", f"    {call}", "", *table, f"Example: `{example}`", ""]


def page() -> str:
    lines = []
    for purpose, names in PURPOSES.items():
        lines += [f"## {purpose}", ""]
        for path, command in every_command():
            if path.split()[1] in names and not isinstance(command, click.Group):
                lines += _entry(path, command)
    return PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK + "\n" + "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
