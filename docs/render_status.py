"""Draws docs/status.svg: the last screen of `mesh demo`, as a terminal of 96 columns shows it.

Run it from the repository's root, with the Python that has gitmesh: python -m docs.render_status
"""

import io
import os
import re
import sys
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from tests.support.screens import ESCAPES, Terminal

COLUMNS = 96
THEME = TerminalTheme(
    (24, 26, 31),
    (220, 223, 228),
    [
        *((24, 26, 31), (240, 113, 120), (152, 195, 121), (229, 192, 123)),
        *((97, 175, 239), (198, 120, 221), (86, 182, 194), (220, 223, 228)),
    ],
)


def picture() -> str:
    env = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
    demo = Terminal([Path(sys.executable).parent / "mesh", "demo"], ".", env, COLUMNS, 40).finish()
    if demo.status:
        raise SystemExit(demo.text)
    lines = demo.raw.splitlines()
    start = max(n for n, line in enumerate(lines) if "$ mesh status" in ESCAPES.sub("", line))
    console = Console(file=io.StringIO(), record=True, width=COLUMNS)
    console.print(Text.from_ansi("\n".join(lines[start + 1 : -2])))
    svg = console.export_svg(title="mesh status", theme=THEME, unique_id="status")
    # The picture must load nothing: the reader's own monospace font will do.
    return re.sub(r"\s*(@font-face \{.*?\}|<!--.*?-->)", "", svg, flags=re.DOTALL)


if __name__ == "__main__":
    Path(__file__).with_name("status.svg").write_text(picture(), encoding="utf-8")
