"""LaTeX: the whole report as one document, and fragments and figures for a paper to `\\input`."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from unshortcut.reporting.blocks import MISSING, Charts, Measurement, Paragraphs, Table
from unshortcut.reporting.formats.base import REPORT_FORMATS, Report, ReportFormat, create_environment

#: A longer table continues in another float, since a float cannot span pages.
MAX_FLOAT_ROWS = 54
#: A table whose rows have more characters spans both columns of a two-column page.
MAX_SINGLE_COLUMN_CHARACTERS = 62
#: In the whole report, a column with a longer cell wraps.
MAX_UNWRAPPED_CHARACTERS = 70
#: In the whole report, a table with more characters per row is set in a smaller font.
MAX_NORMAL_SIZE_CHARACTERS = 150

_NUMBER_CELL = re.compile(rf"[-+\d.,/ {MISSING}]+")
#: LaTeX numbers the floats itself.
_PAPER_NUMBER = re.compile(r"^(?:Table|Figure) \d+\. ")
_ESCAPES = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "–": "--",
    "—": "---",
    "“": "``",
    "”": "''",
    "’": "'",
    "`": "'",
    "≤": r"$\leq$",
    "α": r"$\alpha$",
    "κ": r"$\kappa$",
    "…": r"\dots{}",
}


def _escape_character(character: str) -> str:
    if character not in _ESCAPES:
        character = unicodedata.normalize("NFKD", character)[0]
    return _ESCAPES.get(character, character if character.isascii() and character.isprintable() else "?")


def escape_latex(value: object) -> str:
    """Return `value` as ASCII LaTeX text. Accents are dropped, and other scripts become question marks."""
    return "".join(map(_escape_character, " ".join(str(value).split())))


def _has_measurements(cells: Sequence[object]) -> bool:
    return any(isinstance(cell, Measurement) for cell in cells)


def _get_alignment(cells: Sequence[object]) -> str:
    if _has_measurements(cells):
        return r"r@{\,}l"  # the value and its interval are aligned separately
    if all(_NUMBER_CELL.fullmatch(str(cell)) for cell in cells):
        return "r"
    return "p{11cm}" if max(len(str(cell)) for cell in cells) > MAX_UNWRAPPED_CHARACTERS else "l"


def _format_cell(cell: object, is_bold: bool, has_interval_column: bool) -> str:
    if isinstance(cell, Measurement):
        value, low, high = (number.replace("-", "$-$") for number in cell.format_numbers())
        interval = rf"{{\scriptsize [{low}, {high}]}}"
    else:
        value = escape_latex(cell)
        interval = ""
    if is_bold:
        value = rf"\textbf{{{value}}}"
    return f"{value} & {interval}" if has_interval_column else value


def _count_row_characters(table: Table) -> int:
    return sum(
        max(len(str(cell)) for cell in column) + 1 for column in zip(table.header, *table.rows, strict=True)
    )


def _format_tabular(table: Table, row_indices: range, environment: str) -> str:
    """Return some rows of `table`, with a first cell printed once for each run of rows that share it."""
    columns = list(zip(*table.rows, strict=True))
    has_intervals = list(map(_has_measurements, columns))
    header = [
        rf"\multicolumn{{2}}{{c}}{{{escape_latex(name)}}}" if has_interval else escape_latex(name)
        for name, has_interval in zip(table.header, has_intervals, strict=True)
    ]
    lines = [
        rf"\begin{{{environment}}}{{@{{}}{''.join(map(_get_alignment, columns))}@{{}}}}",
        r"\toprule",
        " & ".join(header) + r" \\",
        r"\midrule\endhead" if environment == "longtable" else r"\midrule",
    ]
    has_row_groups = len(columns) > 1 and len(set(map(str, columns[0]))) < len(table.rows)
    for row in row_indices:
        cells = [
            _format_cell(cell, (row, column) in table.bold_cells, has_intervals[column])
            for column, cell in enumerate(table.rows[row])
        ]
        if has_row_groups and row > row_indices.start:
            if columns[0][row] == columns[0][row - 1]:
                cells[0] = ""
            else:
                lines.append(r"\addlinespace")
        lines.append(" & ".join(cells) + r" \\")
    return "\n".join([*lines, r"\bottomrule", rf"\end{{{environment}}}"])


def _format_long_table(table: Table) -> str:
    size = "scriptsize" if _count_row_characters(table) > MAX_NORMAL_SIZE_CHARACTERS else "small"
    return f"{{\\{size}\n{_format_tabular(table, range(len(table.rows)), 'longtable')}}}"


def _format_caption(block: Table | Charts) -> str:
    return escape_latex(f"{_PAPER_NUMBER.sub('', block.title)}. {block.note}")


def _format_table_fragment(table: Table) -> Iterator[str]:
    environment = "table*" if _count_row_characters(table) > MAX_SINGLE_COLUMN_CHARACTERS else "table"
    for start in range(0, len(table.rows), MAX_FLOAT_ROWS):
        caption = rf"\caption{{{_format_caption(table)}}}\label{{tab:{table.file_stem}}}"
        if start:
            caption = rf"\caption{{Table~\ref{{tab:{table.file_stem}}}, continued.}}"
        rows = range(start, min(start + MAX_FLOAT_ROWS, len(table.rows)))
        yield (
            create_environment()
            .get_template("table.tex")
            .render(environment=environment, caption=caption, tabular=_format_tabular(table, rows, "tabular"))
        )


def _format_figure_fragment(charts: Charts) -> str:
    environment = "figure*" if len(charts.rows) > 1 else "figure"
    template = create_environment().get_template("figure.tex")
    return template.render(environment=environment, caption=_format_caption(charts), stem=charts.file_stem)


def render_latex(report: Report) -> str:
    """Return the findings and every table of `report` as one document."""
    environment = create_environment()
    environment.filters |= {"latex": escape_latex, "long_table": _format_long_table}
    return environment.get_template("report.tex").render(vars(report))


def render_fragments(report: Report) -> dict[str, str | bytes]:
    """Return the fragments and figures of the blocks of `report` with a file stem, and an article of them."""
    fragments: dict[str, str] = {}
    figure_files: dict[str, bytes] = {}
    for block in (block for section in report.sections for block in section.blocks):
        if isinstance(block, Paragraphs) and block.file_stem:
            text = "\n\n".join(map(escape_latex, block.rows))
            fragments = {f"{block.file_stem}.tex": f"{text}\n"} | fragments
        elif isinstance(block, Table) and block.file_stem:
            stem = "table_" + block.file_stem.removeprefix("table_")
            fragments[f"{stem}.tex"] = "".join(_format_table_fragment(block))
        elif isinstance(block, Charts) and block.file_stem:
            from unshortcut.reporting.figures import render_figure  # matplotlib is slow to import

            fragments[f"{block.file_stem}.tex"] = _format_figure_fragment(block)
            figure_files |= {
                f"{block.file_stem}.{suffix}": content for suffix, content in render_figure(block).items()
            }
    if not fragments:
        return {}
    template = create_environment().get_template("article.tex")
    article = template.render(title=escape_latex(report.summary.headline), file_names=list(fragments))
    return {"article.tex": article, **fragments, **figure_files}


REPORT_FORMATS.register("latex")(ReportFormat("report.tex", render_latex, render_fragments))
