"""Find where the columns part in a table whose cells all stand under their names."""

import re
from itertools import pairwise, zip_longest

from workbench.data.sources.header import is_number


def column_cuts(header: str, rows: list[str]) -> tuple[int, ...]:
    """The places that are blank in every line and end a column. Nothing if it is not lined up."""
    if not rows or not re.search("^ |  ", header.rstrip()):
        return ()
    places = zip_longest(header, *rows, fillvalue=" ")
    inked = "".join("x" if "".join(place).strip() else " " for place in places)
    spans = [slice(*found.span()) for found in re.finditer("x+", inked)]

    def cells(span: slice) -> list[str]:
        return [row[span].strip() for row in rows]

    def is_word_of(part: slice, whole: slice) -> bool:
        """Whether `part` has no name, and is one space from a column of text."""
        has_text = any(cell and not is_number(cell) for cell in cells(whole))
        is_row_names = part == spans[0] and all(cells(part))
        return has_text and not header[part].strip() and not is_row_names

    cuts = []
    words = []
    for left, right in pairwise(spans):
        adjoin = right.start - left.stop == 1
        if adjoin and (is_word_of(left, right) or is_word_of(right, left)):
            words += [span for span in (left, right) if not header[span].strip()]
        elif not adjoin or any(cells(left)):  # or else `left` is the first word of a name
            cuts.append((left.stop + right.start - 1) // 2)  # later rows may be wider either way
    columns = [slice(*ends) for ends in pairwise((0, *cuts, None))]
    names = [header[column].strip() for column in columns]
    in_doubt = any(words.count(word) > 1 for word in words if word != spans[0])
    if in_doubt or not all(names[1:]) or any(re.search("\t|  ", name) for name in names):
        return ()
    together = (cell.split() for column in columns for cell in cells(column) if " " in cell)
    return () if any(all(map(is_number, cell)) for cell in together) else tuple(cuts)
