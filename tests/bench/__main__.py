"""`python -m tests.bench`: build the wheel, build meshes, and print the table of targets."""

import argparse
import sys
import tempfile
from pathlib import Path

from tests.bench import board, everyday, generations, landing, release, report, scale
from tests.bench.lab import PROJECT, Lab, note

_PAGE = PROJECT / "docs/performance.md"
GROUPS = {
    "hooks": everyday.hooks,
    "turn": everyday.turn,
    "warnings": everyday.warnings,
    "commands": everyday.commands,
    "views": everyday.views,
    "board": board.screens,
    "plans": scale.plans,
    "peers": everyday.rivals,
    "working": everyday.working,
    "sync": scale.sync,
    "git": everyday.git,
    "conflicts": everyday.conflicts,
    "land": landing.land,
    "index": scale.index,
    "million": scale.huge,
    "compaction": generations.compaction,
    "writers": scale.writers,
    "size": scale.size,
    "release": release.last_release,
}


def arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.bench", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=GROUPS, default=list(GROUPS), help="these rows alone")
    add("--cache", type=Path, metavar="DIR", help="keep the meshes and peers here between runs")
    add("--rounds", type=int, default=21, metavar="N", help="timed runs of each case [21]")
    add("--cpu", action="store_true", help="count CPU time, which a busy machine disturbs less")
    add("--write", action="store_true", help="put the rows into docs/performance.md")
    return parser.parse_args()


def main():
    options = arguments()
    with tempfile.TemporaryDirectory(prefix="gitmesh-bench-") as scratch:
        cache = (options.cache or Path(scratch, "cache")).resolve()
        cache.mkdir(parents=True, exist_ok=True)
        lab = Lab(cache, scratch, options.rounds, options.cpu)
        lab.install()
        rows = []
        for group in options.only:
            note(f"measuring {group}")
            for row in GROUPS[group](lab):
                note("  " + " | ".join(row[:-1]))
                rows.append(row)
            if options.write:  # at once, so that a run that is cut short keeps what it has
                report.write_into(_PAGE, lab, rows, keep_others=True)
    print(f"{report.conditions(lab)}\n\n{report.table(row.cells() for row in rows)}")
    if options.write and set(options.only) == set(GROUPS):
        report.write_into(_PAGE, lab, rows, keep_others=False)
    return 0 if all(row.met for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
