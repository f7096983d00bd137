"""Parse a column sample as numbers with units, for type and format inference."""

from collections import Counter

import numpy as np
import pyarrow as pa

from tabfit.ingest.type_inference import ColumnSample
from tabfit.ingest.values import units
from tabfit.ingest.values.numbers import ParsedQuantities, parse_numeric_literals, parse_quantities

MAX_UNIT_GROUPS = 4  # mutually inconvertible units in one numeric column
MAX_GROUPED_UNITS = 10 * MAX_UNIT_GROUPS


class NumberSample:
    """The numbers and units in a column sample.

    `unique_text`, `counts` and `quantities` are aligned, with one entry per unique string. They
    are empty if the text contains only numeric literals. `unitless_values` has every finite
    number without a unit, including those that are typed in the file.
    """

    def __init__(self, sample: ColumnSample, decimal: str | None) -> None:
        literals = sample.numeric_literals
        if decimal == "comma":
            literals = parse_numeric_literals(sample.raw_text, decimal)
        if literals is None:
            self.unique_text, self.counts = sample.value_counts
            self.quantities = parse_quantities(self.unique_text, decimal)
        else:
            self.unique_text = pa.array([], pa.string())
            self.counts = np.zeros(0, int)
            self.quantities = ParsedQuantities(np.zeros(0), np.zeros(0, object), np.zeros(0, bool))

        valid_mask = self.quantities.valid_mask
        self.invalid_count = int(self.counts[~valid_mask].sum())
        self.unit_counts: Counter[str] = Counter()
        valid_counts = self.counts[valid_mask].tolist()
        for unit, count in zip(self.quantities.units[valid_mask], valid_counts, strict=True):
            self.unit_counts[unit] += count
        del self.unit_counts[""]

        arrays = [
            literals,
            *map(parse_numeric_literals, sample.typed_arrays),
            self.get_values_in_unit(""),
        ]
        unitless_values = np.concatenate([values for values in arrays if values is not None])
        self.unitless_values = unitless_values[np.isfinite(unitless_values)]

    def get_values_in_unit(self, unit: str) -> np.ndarray:
        """Return one value per row that has exactly this unit. Percentages become fractions."""
        unit_mask = self.quantities.valid_mask & (self.quantities.units == unit)
        values = self.quantities.values[unit_mask] / (100 if unit == "%" else 1)
        return np.repeat(values, self.counts[unit_mask])

    def group_units(self) -> dict[str, list[str]]:
        """Group convertible units under a base unit, which is the group's most frequent one."""
        groups: dict[str, list[str]] = {}
        for unit, _ in self.unit_counts.most_common(MAX_GROUPED_UNITS):
            base_unit = next((base for base in groups if units.is_convertible(unit, base)), unit)
            groups.setdefault(base_unit, []).append(unit)
        return groups
