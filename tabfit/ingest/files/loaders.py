"""Loaders for the formats that a library reads entirely into a DataFrame."""

import io
import json
import math
import re
import struct
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

import numpy as np
import pandas as pd

from tabfit.core.errors import TabfitError
from tabfit.ingest.files.compression import ByteSource
from tabfit.ingest.files.decoding import detect_encoding
from tabfit.ingest.limits import check_limit, check_shape_limits

# Depending on its bytes, a corrupt file makes a library raise any of these.
PARSER_ERRORS = (ValueError, LookupError, TypeError, RecursionError, struct.error)
MAX_REASON_LENGTH = 200
NON_WHITESPACE = re.compile(r"\S")
SAS_DATE_FORMAT = rb"DATE|(YYMMDD|DDMMYY|MMDDYY)\w?|[EI]S?8601DA"
SAS_EPOCH = "1960-01-01"
# An ARFF attribute declaration up to its type.
ARFF_ATTRIBUTE = r"""(?im)^(\s*@attribute\s+(?:'.*?'|".*?"|\S+)\s+)"""
ARFF_QUOTED_VALUE = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\"""")


@contextmanager
def _translate_errors(format_name: str, *extra_errors: type[Exception]) -> Iterator[None]:
    """Re-raise PARSER_ERRORS and `extra_errors` as a TabfitError that names the format."""
    error_types: tuple[type[Exception], ...] = (*PARSER_ERRORS, *extra_errors)
    try:
        yield
    except error_types as error:
        reason = " ".join(str(error).split())[:MAX_REASON_LENGTH]
        raise TabfitError(f"it cannot be read as {format_name}: {reason}") from None


def load_json(text: str) -> pd.DataFrame:
    """Load JSON Lines, a list of records, or any `orient` that pandas writes."""
    with _translate_errors("JSON"):
        decoder = json.JSONDecoder(strict=False)
        documents = []
        position = 0
        while next_token := NON_WHITESPACE.search(text, position):
            document, position = decoder.raw_decode(text, next_token.start())
            documents.append(document)
        return _convert_json(documents[0] if len(documents) == 1 else documents)


def load_stata(file: IO[bytes]) -> pd.DataFrame:
    with _translate_errors("Stata"):
        return pd.read_stata(file)


def load_sas(file: IO[bytes], variant: str, code_page: str | None) -> pd.DataFrame:
    """Load a SAS file. `variant` is "sas7bdat" or "xport"."""
    with _translate_errors("SAS"):
        reader = pd.read_sas(file, format=variant, encoding=None, iterator=True)
        check_shape_limits(getattr(reader, "row_count", 0), len(getattr(reader, "columns", [])))
        frame = reader.read()
    # For XPORT files, pandas returns dates as days since SAS_EPOCH and detects no encoding.
    for field in getattr(reader, "fields", []):
        if re.fullmatch(SAS_DATE_FORMAT, field["nform"]):
            name = field["name"].decode()
            frame[name] = pd.to_datetime(frame[name].round(), unit="D", origin=SAS_EPOCH)
    for name in frame.columns[frame.dtypes == np.dtype(object)]:
        sample = b"\n".join(frame[name].dropna().unique()) + b"\n"
        encoding = detect_encoding(ByteSource(partial(io.BytesIO, sample)), code_page)
        frame[name] = frame[name].str.decode(encoding)
    return frame


def load_spss(file: Any) -> pd.DataFrame:
    """Load an SPSS file, with value labels as categories."""
    try:
        import pyreadstat  # an optional dependency
    except ImportError:
        raise TabfitError(
            "an SPSS file needs pyreadstat: run `make extras`, or install tabfit[spss]"
        ) from None
    with _translate_errors("SPSS", pyreadstat.ReadstatError, pyreadstat.PyreadstatError):
        _, metadata = pyreadstat.read_sav(file, metadataonly=True)
        check_shape_limits(metadata.number_rows or 0, metadata.number_columns or 0)
        file.seek(0)
        return pyreadstat.read_sav(file, apply_value_formats=True)[0]


def load_arff(text: str) -> pd.DataFrame:
    """Load a dense or sparse ARFF file, with nominal attributes as categories."""
    # SciPy's reader supports neither strings nor non-ASCII text. This one lacks only dates.
    import arff  # liac-arff

    text = re.sub(rf"{ARFF_ATTRIBUTE}date\b.*", r"\1string", text)
    # ARFF defines integer as a synonym of numeric, but liac-arff truncates such values.
    text = re.sub(rf"{ARFF_ATTRIBUTE}integer\b.*", r"\1numeric", text)
    check_shape_limits(text.count("\n"), len(re.findall(r"(?im)^\s*@attribute", text)))
    with _translate_errors("ARFF", arff.ArffException):
        text = re.sub(rf"{ARFF_ATTRIBUTE}\{{(.*)", _compact_nominal_declaration, text)
        dataset = arff.loads(text)
    attribute_types = dict(dataset["attributes"])
    nominal_names = [name for name, type_ in attribute_types.items() if isinstance(type_, list)]
    frame = pd.DataFrame(dataset["data"], columns=list(attribute_types))
    return frame.astype(dict.fromkeys(nominal_names, "category"))


def load_npz(file: IO[bytes]) -> pd.DataFrame:
    """Load a NumPy archive. A vector is one column, and a matrix X gives X1, X2 and so on."""
    _check_npz_size(file)
    file.seek(0)
    columns: list[pd.Series] = []
    try:
        with np.load(file, allow_pickle=False) as arrays:
            for name, array in arrays.items():
                columns += _split_into_columns(name, array)
    except ValueError as error:
        raise TabfitError(f"only arrays of numbers, text or dates can be read: {error}") from None
    lengths = {len(column) for column in columns}
    if len(lengths) > 1:
        raise TabfitError(f"the arrays differ in length: {sorted(lengths)}")
    return pd.concat(columns, axis=1)


def _compact_nominal_declaration(declaration: re.Match[str]) -> str:
    """Rewrite an ARFF list of nominal values as an equivalent list without whitespace.

    liac-arff 2.5.0 validates the list with a regular expression that backtracks exponentially in
    the number of values if the list contains whitespace or does not end with a brace.
    """
    prefix = declaration[1]
    value_list = declaration[2].rstrip()
    if not value_list.endswith("}"):
        raise ValueError(f"the line that starts with {prefix.strip()!r} must end with '}}'")
    value_list = ARFF_QUOTED_VALUE.sub(lambda quoted: _escape_whitespace(quoted[0]), value_list)
    values = [value.strip() or "?" for value in value_list.removesuffix("}").split(",")]
    for value in values:
        if len(value.split()) > 1:
            raise ValueError(f"the nominal value {value!r} contains whitespace and needs quotes")
    return f"{prefix}{{{','.join(values)}}}"


def _escape_whitespace(text: str) -> str:
    return re.sub(r"\s", lambda match: f"\\u{ord(match[0]):04x}", text)


def _split_into_columns(name: str, array: np.ndarray) -> list[pd.Series]:
    """Split a structured array, vector or matrix into named columns."""
    if array.dtype.names:
        return [pd.Series(array[field], name=field) for field in array.dtype.names]
    if array.ndim == 1 or array.shape[1:] == (1,):
        return [pd.Series(array.ravel(), name=name)]
    if array.ndim != 2:
        raise TabfitError(f"the array {name!r} has {array.ndim} dimensions, not 1 or 2")
    check_shape_limits(*array.shape)
    return [pd.Series(values, name=f"{name}{number}") for number, values in enumerate(array.T, 1)]


def _convert_json(document: Any) -> pd.DataFrame:
    """Convert a decoded JSON array or object to a DataFrame."""
    if isinstance(document, list):
        return _convert_json_rows(document)
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return pd.DataFrame(document["data"], columns=document["columns"], dtype=object)
    record_lists = [
        value
        for value in document.values()
        if isinstance(value, list) and value and isinstance(value[0], dict)
    ]
    if record_lists:
        return _convert_json_rows(max(record_lists, key=len))
    if all(isinstance(value, list | dict) for value in document.values()):
        has_row_keys = all(key.isdigit() for key in document)
        frame = pd.DataFrame(document, dtype=object)
        is_transposed = has_row_keys and not frame.index.astype(str).str.isdigit().all()
        return frame.T if is_transposed else frame
    return _convert_json_rows([document])


def _convert_json_rows(rows: list[Any]) -> pd.DataFrame:
    """Convert a list of arrays or of records to a DataFrame."""
    if all(isinstance(row, list) for row in rows):
        return pd.DataFrame(rows, dtype=object).rename(columns=lambda index: f"c{index + 1}")
    if not all(isinstance(row, dict) for row in rows):
        raise ValueError("the list contains items that are not records")
    # Records with disjoint keys would allocate a very large, mostly empty frame.
    check_shape_limits(len(rows), len({key for row in rows for key in row}))
    return pd.json_normalize(rows)


def _check_npz_size(file: IO[bytes]) -> None:
    """Check the size that the array headers declare, which is what NumPy would allocate."""
    byte_count = 0
    with zipfile.ZipFile(file) as archive:
        for name in archive.namelist():
            with archive.open(name) as member:
                if np.lib.format.read_magic(member) == (1, 0):
                    shape, _, dtype = np.lib.format.read_array_header_1_0(member)
                else:
                    shape, _, dtype = np.lib.format.read_array_header_2_0(member)
            byte_count += math.prod(shape) * dtype.itemsize
    check_limit("unpacked bytes", byte_count)
