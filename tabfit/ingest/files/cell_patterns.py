"""Classification of a single cell's text, before the type of its column is known."""

import re

from tabfit.core.schema import normalize_name
from tabfit.ingest.values.dates import MONTHS
from tabfit.ingest.values.missing import MISSING_TOKENS
from tabfit.ingest.values.units import is_known_unit

LITERAL_PATTERN = re.compile(
    rf"[<>≤≥=]*\(?[-+−$€£¥₹ ]*[.,]?\d(?:[\d.,:/'’ +\-etz]*[\d.z])? ?(?:[%$€£¥₹]|[ap]m)?[-)]?"
    rf"|true|false|[\d .-]*(?:{'|'.join(MONTHS)})[a-z]*[-. ]*\d[\d ,:-]*"
)
QUANTITY_PATTERN = re.compile(
    r"[<>≤≥=]* ?[-+−]?(?:\d[\d., ]*[^\d\s][^\d]{0,9}){1,3}|[a-z]{0,3}\W{1,2}\d[\d., ]*"
)
BRACKETED_PATTERN = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
MAX_UNIT_LENGTH = 20


def is_literal(cell: str) -> bool:
    """Return whether `cell` resembles a number, date or boolean rather than a column name."""
    return LITERAL_PATTERN.fullmatch(normalize_name(cell)) is not None


def is_quantity(cell: str) -> bool:
    """Return whether `cell` is a literal with an optional unit. A name such as `10m` also is."""
    return is_literal(cell) or QUANTITY_PATTERN.fullmatch(normalize_name(cell)) is not None


def is_missing(cell: str) -> bool:
    return normalize_name(cell) in MISSING_TOKENS


def is_unit(cell: str) -> bool:
    """Return whether `cell` resembles a unit, such as `kg`, `mg/l` or `[m]`."""
    if is_quantity(cell) and not cell.startswith(("1/", "10^")):
        return False
    has_unit_symbol = (
        len(cell) <= MAX_UNIT_LENGTH
        and re.search("[/%°]", cell)
        and not re.fullmatch("n/.", normalize_name(cell))
    )
    return bool(
        has_unit_symbol or BRACKETED_PATTERN.fullmatch(cell) or is_known_unit(normalize_name(cell))
    )
