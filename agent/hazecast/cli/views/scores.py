"""Prints tables of scores in a terminal."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Column
from rich.table import Table as RichTable

from hazecast.verification.tables import Table

WIDTH = 140  # room for any table, since a narrow terminal would cut digits off


def print_scores(introduction: Iterable[str], tables: Iterable[Table]) -> None:
    """Print the lines of the introduction, and then each table that has rows."""
    console = Console(width=WIDTH, markup=False, highlight=False, emoji=False)
    for line in introduction:
        console.print(line, soft_wrap=True)
    for table in (table for table in tables if table.rows):
        columns = [Column(heading, justify="right", no_wrap=True) for heading in table.header[1:]]
        first = Column(table.header[0], overflow="fold")
        shown = RichTable(first, *columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for row in table.rows:
            shown.add_row(*row)
        console.print(f"\n{table.title}", style="bold")
        console.print(shown)
        if table.note:
            console.print(table.note, style="dim", soft_wrap=True)
