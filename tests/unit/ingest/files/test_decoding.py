"""Detection of the character encoding, and the --encoding flag."""

import pytest

from tabfit.core.errors import TabfitError
from tests.support.inference import CASES_DIRECTORY, infer_study

pytestmark = pytest.mark.usefixtures("study")


def test_non_ascii_categories_are_preserved():
    assert infer_study("band,x,y\n≤30,100,4\n").rows["band"].tolist() == ["≤30"]
    with pytest.raises(TabfitError, match=r"not Unicode.*--encoding cp1251"):
        infer_study(CASES_DIRECTORY / "cp1251.csv")
    inferred = infer_study(CASES_DIRECTORY / "cp1251.csv", "--encoding", "cp1251")
    assert set(inferred.rows["v"]) == {"Москва", "Казань"}
    assert inferred.params["data"]["encoding"] == "cp1251"
    assert inferred.read_new_rows("v,x\nКазань,1\n".encode("cp1251"))["v"].tolist() == ["Казань"]


def test_default_code_page_is_reported_and_can_be_overridden():
    content = "v,y\nŁódź,1\nKraków,2\n".encode("cp1250")
    assert "read as cp1252, which gives '£ódŸ'" in infer_study(content).stdout
    assert infer_study(content, "--encoding", "cp1250").rows["v"].tolist() == ["Łódź", "Kraków"]
