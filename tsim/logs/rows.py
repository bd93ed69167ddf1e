"""Rows and numbers from a table, however it was saved.

The separator is the one that gives the most numbers. `csv.Sniffer` takes a decimal comma for it.
"""

import csv
import re
import unicodedata
from typing import NamedTuple

import numpy as np

from tsim.errors import InputError
from tsim.io.arguments import Array

_SEPARATORS = "\t;|, "
_NUMBER = re.compile(
    r"(?P<sign>[-+]?)(?P<digits>(?:\d{1,3}(?:[ '’]\d{3})+(?:[.,]\d*)?|[.,]?\d(?:[\d.,]*\d)?\.?))"
    r"(?P<power>e[-+]?\d+)? ?(?P<unit>m|°|deg)? ?(?P<compass>[nsew]?)",
    re.IGNORECASE,
)
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([.,])\d{3})(?:\1\d{3})*")
"""Could be a whole number with its thousands marked."""
_BLANKS = ("", "-", "na", "n/a", "#n/a", "null", "none")


class Row(NamedTuple):
    line: int
    cells: list[str]
    comment: bool

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def is_number(cell: str) -> bool:
    return len(cell) < 64 and _NUMBER.fullmatch(cell) is not None


def is_blank(cell: str) -> bool:
    return cell.lower() in _BLANKS


def split_rows(text: str) -> tuple[list[Row], str]:
    """The rows that hold anything, and the separator."""
    lines = unicodedata.normalize("NFKC", text).replace("−", "-").replace("\ufeff", "").split("\n")
    filled = [line for line in lines if line.strip() and not _comment(line)]
    sample = filled[:: max(len(filled) // 50, 1)]
    separator = max(_SEPARATORS, key=lambda separator: _fit(sample, separator))
    rows = [Row(at + 1, _split(line[len(mark) :], separator), True) for at, line in enumerate(lines[:200])
            if (mark := _comment(line))]  # fmt: skip
    bare = (_bare(line, separator) for line in lines)
    reader, line = csv.reader(bare, delimiter=separator, skipinitialspace=True), 1
    try:
        for cells in reader:
            if reader.line_num > line and '"' not in lines[line] and _fit([lines[line]], separator):
                raise InputError(f"line {line}: a quotation mark is not closed, and takes in the rows below")
            if "".join(cells).strip("-=_+|: \t"):
                rows.append(Row(line, [cell.strip() for cell in cells], False))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line}: is not a row of a table: {error}") from None
    return sorted(rows, key=lambda row: row.line), separator


def _comment(line: str) -> str:
    """The mark that makes a line a comment, if any. "#" can also number rows, or be a spreadsheet's error."""
    mark = re.match(r"\s*(?:#+(?![,;|\t]|\d+[,;|\t]|N/A|[A-Z/0]+[!?])|//|%)", line)
    return mark[0] if mark else ""


def _bare(line: str, separator: str) -> str:
    if _comment(line):
        return ""
    line = line if '"' in line else line.partition(" # ")[0]
    return " ".join(line.split()) if separator == " " else line


def _split(line: str, separator: str) -> list[str]:
    try:
        cells = next(csv.reader([_bare(line, separator)], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []
    return [cell.strip() for cell in cells]


def _fit(lines: list[str], separator: str) -> float:
    """How much of these lines a separator turns into numbers."""
    fit = 0.0
    for line in lines:
        cells = [cell for cell in _split(line, separator) if cell]
        numbers = sum(map(is_number, cells))
        # A comma is also a decimal mark, and a space also pads, so the other separators go first.
        fit += (numbers > 1) * (1 + (separator not in ", ") + numbers / max(len(cells), 1))
    return fit


def read_numbers(
    rows: list[Row], columns: dict[str, int], separator: str, *, lax: bool = False
) -> dict[str, Array]:
    """The named columns, with NaN for blank cells. If `lax`, "NaN" is one too."""
    cells = {name: [row.cell(column) for row in rows] for name, column in columns.items()}
    mark = _decimal_mark(rows, list(cells.values()), separator)
    numbers = {}
    for name, column in cells.items():
        column = ["" if cell.lower() == "nan" else cell for cell in column] if lax else column
        plain = _plain(column) if mark == "." else None
        numbers[name] = np.array([_number(cell, mark) for cell in column]) if plain is None else plain
        for index in np.flatnonzero(np.isinf(numbers[name]))[:1]:
            raise InputError(
                f"line {rows[index].line}: {name} must be a finite number, not {column[index]!r:.40}"
            )
    return numbers


def _plain(column: list[str]) -> Array | None:
    """The same for a column as a program writes it, twenty times as fast."""
    try:
        return (
            None
            if re.search("[^-+.0-9eE]", "".join(column))
            else np.array([cell or "nan" for cell in column], float)
        )
    except ValueError:
        return None


def _decimal_mark(rows: list[Row], columns: list[list[str]], separator: str) -> str:
    """What settles a number such as 1,234: the file's other numbers."""
    doubtful, whole = None, False
    for column in columns:
        for row, cell in zip(rows, column, strict=True):
            if not is_number(cell):
                continue
            digits = _NUMBER.fullmatch(cell)["digits"]  # type: ignore[index]
            marks = re.findall("[.,]", digits)
            if not marks:
                whole = True
            elif not _GROUPED.fullmatch(digits):
                return marks[-1]
            elif len(marks) > 1:
                return "," if marks[0] == "." else "."
            else:
                doubtful = doubtful or (row.line, cell, marks[0])
    if doubtful is None:
        return "."
    line, cell, mark = doubtful
    if whole and (mark, separator) not in ((".", ","), (".", " ")):
        raise InputError(
            f'line {line}: it is unclear whether the "{mark}" in {cell} marks decimals or thousands. '
            "Save the numbers without thousands separators, or with another count of decimals"
        )
    return mark


def _number(cell: str, mark: str) -> float:
    """NaN for a blank, and infinity for anything that is not a finite number."""
    if not (match := len(cell) < 64 and _NUMBER.fullmatch(cell)):
        return np.nan if is_blank(cell) else np.inf
    digits, other = match["digits"], "," if mark == "." else "."
    if other in digits and _GROUPED.fullmatch(digits.partition(mark)[0]):
        digits = digits.replace(other, "")
    try:
        value = float(match["sign"] + re.sub("[ '’]", "", digits).replace(",", ".") + (match["power"] or ""))
    except ValueError:
        return np.inf
    return -abs(value) if match["compass"].lower() in ("s", "w") else value
