"""Read a plan's Markdown into a tree of items, each with its keys and its description."""

from __future__ import annotations

import re
from textwrap import dedent

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from gitmesh.errors import Invalid
from gitmesh.importers.notes import Notes
from gitmesh.importers.plan import dialects, keys
from gitmesh.importers.plan.outline import Item, error_at

MOST_ITEMS = 10_000
DEEPEST = 20  # lists inside lists

_CHECKBOX = re.compile(r"\[\s?([xX~-]?)\s?\](\\?\*(?=\s))?(?![(:])\s*")
_LOOKS_LIKE_CHECKBOX = re.compile(r"\s*(?:[-*+]|\d+[.)])?\s*\[[ xX-]\]\*?\s")
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n\s*[\w-]+:(?s:.*?)\n---[ \t]*$", re.MULTILINE)
_COMMENT = re.compile(r"<!--(?s:.*?)(?:-->|\Z)")


def read(source: str, notes: Notes) -> list[Item]:
    """Return the items that have no parent. Lines of `source` end in a line feed alone."""
    source = _FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), source, count=1)
    # The parser drops in silence whatever is nested deeper than this. `_Reader` refuses sooner.
    parser = MarkdownIt("commonmark", {"maxNesting": 4 * DEEPEST}).disable("inline")
    reader = _Reader(source.split("\n"), notes)
    roots = reader.read(SyntaxTreeNode(parser.parse(source)))
    if not roots:
        raise Invalid("the file has no checkbox", "write each task as `- [ ] TITLE`")
    return roots


class _Reader:
    """Gives each line of the file to the item that it describes."""

    def __init__(self, lines: list[str], notes: Notes) -> None:
        self._lines = lines
        self._notes = notes
        self._top = Item(0, "")  # stands for the file itself
        self._owners: list[Item | None] = [self._top] * len(lines)
        self._heading_lines: dict[Item, range] = {}
        self._keys: list[tuple[Item, keys.KeyLine]] = []
        self._count = 0

    def read(self, document: SyntaxTreeNode) -> list[Item]:
        headings = [(0, self._top)]  # those that are open, each with its level
        for block in document.children:
            if block.type != "heading":
                self._assign_lines(block, headings[-1][1])
                self._block(block, headings[-1][1], depth=0)
                continue
            level = int(block.tag.removeprefix("h"))
            while headings[-1][0] >= level:
                headings.pop()
            heading = Item(_lines_of(block).start + 1, " ".join(_content(block).split()))
            headings[-1][1].add_part(heading)
            headings.append((level, heading))
            self._heading_lines[heading] = _lines_of(block)
            self._assign_lines(block, heading)
        return self._finish()

    def _assign_lines(self, block: SyntaxTreeNode, owner: Item | None) -> None:
        for line in _lines_of(block):
            self._owners[line] = owner

    def _block(self, block: SyntaxTreeNode, owner: Item, depth: int) -> None:
        if block.type == "paragraph":
            self._paragraph(block, owner, skip=0)
        elif block.type == "hr":
            self._assign_lines(block, None)
        elif block.type == "html_block":
            self._html(block)
        elif block.type == "list_item":
            self._list_item(block, owner, depth + 1)
        elif block.type == "blockquote":
            self._children(block.children, owner, self._require_depth(block, depth + 1))
        elif block.type != "heading":
            self._children(block.children, owner, depth)

    def _children(self, blocks: list[SyntaxTreeNode], owner: Item, depth: int) -> None:
        for block in blocks:
            self._block(block, owner, depth)

    def _require_depth(self, block: SyntaxTreeNode, depth: int) -> int:
        if depth > DEEPEST:
            cause = f"it is nested deeper than the limit of {DEEPEST}"
            raise error_at(_lines_of(block).start + 1, cause, "flatten it")
        return depth

    def _list_item(self, block: SyntaxTreeNode, owner: Item, depth: int) -> None:
        self._require_depth(block, depth)
        first = block.children[0] if block.children else None
        # A line of dashes beneath an item turns its text into a heading.
        is_text = first is not None and first.type in ("paragraph", "heading")
        first_line = _content(first).partition("\n")[0] if first and is_text else ""
        checkbox = _CHECKBOX.match(first_line)
        if first is None or checkbox is None:
            self._children(block.children, owner, depth)
            return
        start = _lines_of(first).start
        item = Item(start + 1, first_line[checkbox.end() :].strip(), mark=checkbox[1])
        item.is_optional = checkbox[2] is not None
        self._count += 1
        if self._count > MOST_ITEMS:
            cause = f"the plan is over the limit of {MOST_ITEMS:,} checkboxes"
            raise error_at(item.line, cause, "split it into several files")
        owner.add_part(item)
        self._assign_lines(block, item)
        self._owners[start] = None
        self._paragraph(first, item, skip=1)
        self._children(block.children[1:], item, depth)

    def _paragraph(self, block: SyntaxTreeNode, owner: Item, skip: int) -> None:
        """Look for keys in a paragraph's lines, but for the first `skip`."""
        start = _lines_of(block).start
        for offset, words in list(enumerate(_content(block).split("\n")))[skip:]:
            line = start + offset
            self._note_stray_checkbox(words, line)
            if key := keys.parse(words, self._lines[line], line + 1):
                self._keys.append((owner, key))

    def _html(self, block: SyntaxTreeNode) -> None:
        """Leave out comments: whoever read the plan as it is rendered has not seen them."""
        visible = _COMMENT.sub(lambda found: "\n" * found[0].count("\n"), block.content)
        for line, words in zip(_lines_of(block), visible.split("\n"), strict=False):
            self._note_stray_checkbox(words, line)
            if not words.strip():
                self._owners[line] = None

    def _note_stray_checkbox(self, words: str, line: int) -> None:
        if _LOOKS_LIKE_CHECKBOX.match(words):
            event = "text, not a task, as it begins no list item; check its indentation"
            self._notes.add(event, line + 1)

    def _finish(self) -> list[Item]:
        tasks = self._drop_bare_headings(self._top)
        is_numbered = dialects.is_numbered(self._top.parts)
        for item, key in self._keys:
            if item in tasks and keys.is_key(key, is_numbered=is_numbered):
                keys.apply(item, key)
                self._owners[key.line - 1] = None
        self._describe(tasks)
        for root in self._top.parts:
            root.parent = None
        return dialects.interpret(self._top.parts)

    def _drop_bare_headings(self, item: Item) -> set[Item]:
        """Remove the headings with no checkbox beneath them, and return the items that stay."""
        kept: set[Item] = set()
        for part in item.parts:
            kept |= self._drop_bare_headings(part)
            if part.parts or not part.is_heading:
                kept.add(part)
        item.parts = [part for part in item.parts if part in kept]
        return kept

    def _describe(self, tasks: set[Item]) -> None:
        """Set the descriptions. What is under a bare heading describes the heading above that."""
        for heading in tasks.intersection(self._heading_lines):
            for line in self._heading_lines[heading]:
                self._owners[line] = None
        lines_of: dict[Item, list[str]] = {item: [] for item in tasks}
        described = None
        for line, (words, owner) in enumerate(zip(self._lines, self._owners, strict=True)):
            if owner is self._top and not words.strip():  # between two blocks
                owner = described
            while owner and owner not in tasks:
                owner = owner.parent
            if owner:
                lines_of[owner].append(words.rstrip())
                described = owner
            elif self._owners[line] and words.strip():
                self._notes.add("left out, as it is under no task", line + 1)
        for item, lines in lines_of.items():
            item.description = re.sub(r"\n{3,}", "\n\n", dedent("\n".join(lines))).strip("\n")


def _lines_of(block: SyntaxTreeNode) -> range:
    """Return the lines of a block, counted from 0."""
    assert block.map
    return range(*block.map)


def _content(block: SyntaxTreeNode) -> str:
    """Return the text of a paragraph or a heading, as it was typed."""
    return block.children[0].content
