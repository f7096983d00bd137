"""Detection of a table's layout from the first rows of a file: start row, names and units."""

from collections import Counter
from collections.abc import Sequence

from tabfit.core.errors import TabfitError
from tabfit.core.schema import normalize_name
from tabfit.ingest.files.cell_patterns import BRACKETED_PATTERN, is_missing
from tabfit.ingest.files.layout import TableLayout
from tabfit.ingest.files.row_classifier import RowClassifier
from tabfit.ingest.options import ReadOptions
from tabfit.ingest.raw_table import check_unique_names

SAMPLE_ROW_COUNT = 200


def detect_layout(
    sample_rows: list[list[str]], options: ReadOptions, expected_names: Sequence[str]
) -> TableLayout:
    """Detect the layout from the first rows of a text file or sheet.

    The header is the row with `expected_names`, or else the first full row above the data.
    """
    classifier = RowClassifier(sample_rows)
    if options.header is False:
        return _build_headerless_layout(classifier, options)
    header_index = classifier.find_header_row(expected_names, options)
    if header_index is None:
        return _build_headerless_layout(classifier, options)

    header_start, data_start = _find_header_range(classifier, header_index, options.header_rows)
    header_rows = classifier.rows[header_start:data_start]
    if len(header_rows) == 2:
        names, aliases = _join_header_rows(*header_rows)
        unit_cells = [cell if BRACKETED_PATTERN.fullmatch(cell) else "" for cell in header_rows[1]]
    else:
        names = header_rows[0]
        aliases = {}
        unit_cells = [""] * len(names)
    if classifier.is_unit_row(data_start):
        unit_cells = classifier.rows[data_start]
        data_start += 1

    header_width = max(index for index, name in enumerate(names) if name) + 1
    generated_names = _generate_missing_names(names, header_width, classifier.rows[data_start:])
    field_names = [name or generated_names.get(index) for index, name in enumerate(names)]
    check_unique_names([name for name in field_names if name])
    width_counts = Counter(len(row) for row in sample_rows[data_start:] if len(row) >= header_width)
    field_count = width_counts.most_common(1)[0][0] if width_counts else header_width
    return TableLayout(
        skip_row_count=data_start,
        field_names=field_names[:field_count],
        numeric_columns=[index for index in classifier.numeric_columns if index < header_width],
        header_row_count=len(header_rows),
        aliases=aliases,
        units=_parse_units(names, unit_cells),
        unnamed_columns=list(generated_names.values()),
    )


def _find_header_range(
    classifier: RowClassifier, header_index: int, header_row_count: int | None
) -> tuple[int, int]:
    """Return the start and stop indices of the one or two header rows around `header_index`."""
    if header_row_count != 1:
        has_upper_row = classifier.is_upper_header_row(header_index - 1)
        expects_lower_row = header_row_count == 2 and not has_upper_row
        if classifier.is_lower_header_row(header_index + 1, is_expected=expects_lower_row):
            return header_index, header_index + 2
        if has_upper_row:
            return header_index - 1, header_index + 1
    return header_index, header_index + 1


def _join_header_rows(
    upper_row: list[str], lower_row: list[str]
) -> tuple[list[str], dict[str, list[str]]]:
    """Join two header rows into column names and their aliases.

    An upper cell spans the empty cells to its right. The aliases of a name are those of its two
    parts that occur in no other column.
    """
    name_parts = []
    spanning_cell = ""
    for upper_cell, lower_cell in zip(upper_row, lower_row, strict=True):
        spanning_cell = (upper_cell or spanning_cell) if lower_cell else ""
        parts = filter(None, [upper_cell or spanning_cell, lower_cell])
        name_parts.append(list(dict.fromkeys(parts)))
    names = [" ".join(parts) for parts in name_parts]
    part_counts = Counter(normalize_name(part) for parts in name_parts for part in parts)
    aliases = {
        name: [part for part in parts if part_counts[normalize_name(part)] == 1]
        for name, parts in zip(names, name_parts, strict=True)
        if len(parts) == 2
    }
    return names, aliases


def _generate_missing_names(
    names: list[str], header_width: int, data_rows: list[list[str]]
) -> dict[int, str]:
    """Name the unnamed columns that have values, by column index.

    Fields beyond `header_width` never become columns. If most rows have them, raise TabfitError;
    a single overlong row is reported when it is read.
    """
    value_counts = [sum(bool(row[index]) for row in data_rows) for index in range(len(names))]
    if any(count > len(data_rows) / 2 for count in value_counts[header_width:]):
        raise TabfitError("the rows have more fields than the header has names")
    return {
        index: f"c{index + 1}"
        for index in range(header_width)
        if not names[index] and value_counts[index]
    }


def _parse_units(names: list[str], unit_cells: list[str]) -> dict[str, str]:
    """Map column names to units without brackets. Skip missing units and the row's own caption."""
    units = {}
    for name, cell in zip(names, unit_cells, strict=True):
        if (
            name
            and not is_missing(cell.strip("()[]"))
            and normalize_name(cell) not in ("unit", "units")
        ):
            bracketed = BRACKETED_PATTERN.fullmatch(cell)
            units[name] = bracketed[1] if bracketed else cell
    return units


def _build_headerless_layout(classifier: RowClassifier, options: ReadOptions) -> TableLayout:
    """Build a layout whose column names are `options.columns`, or else c1, c2 and so on."""
    rows = classifier.rows
    sample_width = len(rows[0])
    wide_row_indices = [
        index
        for index in classifier.nonempty_row_indices
        if sum(map(bool, rows[index])) > len(classifier.table_columns) / 2
    ]
    data_start = min([classifier.find_first_data_row(0), *wide_row_indices])
    if data_start >= len(rows):
        data_start = classifier.nonempty_row_indices[0]
    column_count = 1 + max(
        index for index in range(sample_width) if any(row[index] for row in rows[data_start:])
    )
    names = options.columns or [f"c{index + 1}" for index in range(column_count)]
    if len(names) != column_count:
        raise TabfitError(
            f"data.columns has {len(names)} names, but the table has {column_count} columns"
        )
    check_unique_names(names)
    return TableLayout(
        skip_row_count=data_start,
        field_names=[*names, *[None] * (sample_width - column_count)],
        numeric_columns=classifier.numeric_columns,
        has_names=bool(options.columns),
    )
