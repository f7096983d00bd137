"""A row's hash depends only on its values, and its identity only on its id if it has one."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tabfit.core.errors import TabfitError
from tabfit.core.schema import ROW_HASH, ROW_IDENTITY
from tests.support.dialects import make_mixed_type_table, serialize_in_dialect
from tests.support.inference import infer_study, read_rows

pytestmark = pytest.mark.usefixtures("study")
CSV_TEXT = (
    "code,x,ram,born,took,note,y\n"
    "007,1.50,8GB,25/01/52,2h 50m,Red,1\n"
    "012,-200,16GB,03/04/75,19h,n.d.,2.5\n"
    "100,,4GB,30/12/99,5m,blue,4\n"
)
COLUMN_NAMES = CSV_TEXT.partition("\n")[0].split(",")


def read_row_hashes(content, **data_params):
    return read_rows(content, **{"identity": COLUMN_NAMES, **data_params})[ROW_HASH].tolist()


@pytest.mark.parametrize(
    "data_params",
    [
        {"missing": [-200, "n.d."]},
        {"ignore": COLUMN_NAMES[1:-1]},
        {"categorical": COLUMN_NAMES[:-1]},
        {"text": COLUMN_NAMES[:-1]},
        {"numeric": COLUMN_NAMES[:3]},
        {"target": "x"},
        {"case_sensitive": ["note"], "lenient": ["x"], "identity": COLUMN_NAMES[::-1]},
        {"spellings": {"ram": {"unit": "TB"}, "born": {"century": 1969, "offset": "+09:00"}}},
    ],
)
def test_row_hash_is_independent_of_params(data_params):
    assert read_row_hashes(CSV_TEXT, **data_params) == read_row_hashes(CSV_TEXT)


def test_row_hash_is_independent_of_other_rows_and_columns():
    table = pd.read_csv(io.StringIO(CSV_TEXT))
    assert len(set(read_row_hashes(table))) == 3
    extended_table = pd.concat([table[::-1], table[:1].assign(y=9)]).assign(new=1).iloc[:, ::-1]
    hashes = read_row_hashes(extended_table)
    assert hashes[2::-1] == read_row_hashes(CSV_TEXT)
    assert hashes[3] not in hashes[:3]


@pytest.mark.parametrize("seed", range(12))
def test_row_hash_is_independent_of_dialect_and_file_format(seed):
    table = make_mixed_type_table(seed)
    table.to_excel("table.xlsx", index=False)
    perturbed_table = table.assign(y=np.nextafter(table.y, 9))
    sources = [serialize_in_dialect(table, seed), perturbed_table.to_parquet(), Path("table.xlsx")]
    hashes = [read_row_hashes(source, identity=list(table)) for source in sources]
    assert hashes == [read_row_hashes(table, identity=list(table))] * 3


def test_identity_from_an_id_is_unchanged_by_an_edited_value():
    original_rows = read_rows(CSV_TEXT, id="code")
    edited_rows = read_rows(CSV_TEXT.replace("Red", "tan"), id="code")
    assert original_rows[ROW_IDENTITY].tolist() == edited_rows[ROW_IDENTITY].tolist()
    assert (original_rows[ROW_HASH] == edited_rows[ROW_HASH]).tolist() == [False, True, True]
    reformatted_rows = read_rows(CSV_TEXT.replace("007", "7.0"), id="code")
    assert reformatted_rows[ROW_IDENTITY].equals(original_rows[ROW_IDENTITY])


def test_ids_beyond_float64_precision_remain_distinct():
    table = pd.DataFrame({"id": 2**60 + np.arange(3), "x": [1, 5, 2], "y": [3, 1, 4]})
    csv_identities = read_rows(table, id="id")[ROW_IDENTITY]
    parquet_identities = read_rows(table.to_parquet(), id="id")[ROW_IDENTITY]
    assert csv_identities.is_unique
    assert csv_identities.equals(parquet_identities)


def test_inferred_identity_excludes_id_and_index_columns():
    table = make_mixed_type_table(0)
    data_params = infer_study(table.assign(order_id=table.index * 7 + 100).to_csv()).params["data"]
    assert data_params["id"] == "order_id"
    assert data_params["identity"] == list(table)
    assert data_params["ignore"] == ["c1", "order_id"]


@pytest.mark.parametrize(
    ("content", "data_params", "message"),
    [
        ("i,x,y\na,1,2\n,2,3\n", {"id": "i"}, "the id 'i' is missing in data row 2"),
        ("i,x,y\na,1,2\nb,2,3\nA,1,5\n", {"id": "i"}, "data rows 1 and 3 have the same id"),
        ("x,y\n1,2\n", {"identity": ["x", "z"]}, "names 'z', which the table lacks.* rows move"),
        ("w,x,y\n1,1,2\n,2,3\n", {"weight": "w"}, "'w' is missing in data row 2"),
        ("w,x,y\n1,1,2\n-2,2,3\n", {"weight": "w"}, "'w' is -2 in data row 2"),
        ("w,x,y\n0,1,2\n0,2,3\n", {"weight": "w"}, "every weight in 'w' is 0"),
    ],
)
def test_invalid_id_identity_or_weight_raises_an_error(content, data_params, message):
    with pytest.raises(TabfitError, match=message):
        read_rows(content, **data_params)
