"""Detection of compressed files."""

import bz2

import pytest

from tabfit.ingest.files.compression import open_byte_source


@pytest.mark.parametrize("level", [1, 6, 9])
def test_bzip2_is_detected_at_any_compression_level(tmp_path, level):
    content = b"x,y\n1,2\n"
    path = tmp_path / "table"
    path.write_bytes(bz2.compress(content, level))
    assert open_byte_source(path).read_head(-1) == content
