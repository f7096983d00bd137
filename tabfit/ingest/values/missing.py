"""Tokens that denote a missing value."""

import pyarrow as pa
import pyarrow.compute as pc

from tabfit.core.categories import normalize_text

# Missing in a column of any type.
MISSING_CATEGORY_TOKENS = ["", "?", "n/a", "nan", "null", "<na>", "nat", "\\n", "#n/a"]
MISSING_CATEGORY_TOKENS += ["#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"]
# Missing in a number or date column. The added tokens are valid categories, such as "NA" for
# North America or "none" for no garage.
MISSING_TOKENS = [*MISSING_CATEGORY_TOKENS, "na", "n.a.", "none", "nil", "missing"]
MISSING_TOKENS += ["-", "--", "–", "—", ".", "..", "...", "---", "-nan"]
MISSING_TOKENS += ["#na", "#nv", "#n/d", "#n/b", "#wert!", "#valeur!", "#н/д"]


def mask_tokens(text: pa.Array, tokens: list[str]) -> pa.Array:
    """Replace each value whose lowercase form is in `tokens` with null."""
    token_mask = pc.is_in(pc.utf8_lower(text), pa.array(tokens, pa.string()))
    return pc.if_else(token_mask, None, text)


def clean_value_text(text: pa.Array, extra_tokens: list[str]) -> pa.Array:
    """Normalize the text of a number or date column, and replace missing values with null."""
    return mask_tokens(normalize_text(text), MISSING_TOKENS + extra_tokens)
