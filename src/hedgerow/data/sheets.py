"""A program that prints a workbook's visible cells as JSON, within a limit on its memory.

Calamine allocates a sheet's whole rectangle before its size can be asked, and aborts the process if it
cannot. So it runs here, apart from the caller, and this file imports nothing of hedgerow's.
"""

import json
import sys

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _rows(book: CalamineWorkbook, name: str) -> list[list[str]]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    rows = sheet.iter_rows() if sheet.height else ()
    return [list(map(_cell, row)) for row in rows if row.count("") < len(row)]


def main(path: str, memory: int) -> None:
    """Print the rows of each sheet by its name, or a string that says why there are none."""
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        resource.setrlimit(resource.RLIMIT_DATA, (memory if soft < 0 else min(memory, soft), hard))
    try:
        book = CalamineWorkbook.from_path(path)
        shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        names = [sheet.name for sheet in book.sheets_metadata if (sheet.typ, sheet.visible) == shown]
        print(json.dumps({name: rows for name in names if (rows := _rows(book, name))}))
    except (CalamineError, OSError) as error:
        if "limit exceeded" in str(error):
            raise MemoryError from error
        print(json.dumps(str(error)))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
