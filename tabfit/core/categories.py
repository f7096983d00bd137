"""String normalization that decides whether two values are the same category."""

import pyarrow as pa
import pyarrow.compute as pc


def normalize_text(values: pa.Array, unicode_form: str = "NFKC") -> pa.Array:
    """Normalize strings to `unicode_form`, collapse whitespace to single spaces and trim them."""
    if not pc.all(pc.string_is_ascii(values)).as_py():
        values = pc.utf8_normalize(values, unicode_form)
        values = pc.replace_substring(values, "\xa0", " ")
    values = pc.replace_substring_regex(values, r"[\s\x00]{2,}|[\t-\r\x00]", " ")
    return pc.utf8_trim(values, " ")


def normalize_integer_codes(categories: pa.Array) -> pa.Array:
    """Strip the zero fraction from integer codes, so that "1.0" and "1" are the same category."""
    return pc.replace_substring_regex(categories, r"^(-?\d+)(\.0*|,0{1,2})$", r"\1")


def compute_category_keys(categories: pa.Array, case_sensitive: bool = False) -> pa.Array:
    """Return the keys by which categories are compared. "true" and "false" become "1" and "0"."""
    keys = normalize_integer_codes(normalize_text(categories))
    lowercase_keys = pc.utf8_lower(keys)
    keys = keys if case_sensitive else lowercase_keys
    for literal, code in (("true", "1"), ("false", "0")):
        keys = pc.if_else(pc.equal(lowercase_keys, literal), code, keys)
    return keys
