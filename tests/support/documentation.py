"""Reads the manual, whose examples run as tests."""

import re

from tests.support.studies import ROOT


def read_code_blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.S)
