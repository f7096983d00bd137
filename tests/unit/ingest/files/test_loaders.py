"""Invalid JSON, Stata, SPSS and NumPy files, and nominal attributes in ARFF files."""

import signal
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from tabfit.core.errors import TabfitError
from tests.support.exports import TABLE, write_to_bytes
from tests.support.inference import read_rows

pytestmark = pytest.mark.usefixtures("study")
CPU_TIMEOUT_SECONDS = 10
# liac-arff's regex backtracks exponentially in the number of commas that no space follows.
LONG_NOMINAL_LIST = ",".join(f"town{index}" for index in range(200))


@contextmanager
def limit_cpu_time(seconds):
    """Fail the test after `seconds` of CPU time. A signal also interrupts a regex match."""

    def handle_timeout(*_):
        pytest.fail(f"timed out after {seconds} s of CPU time")

    previous_handler = signal.signal(signal.SIGVTALRM, handle_timeout)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous_handler)


def read_nominal_values(declaration, values):
    """Read an ARFF file whose attribute `town` has the type `declaration` and the `values`."""
    lines = ["@relation r", f"@attribute town {declaration}", "@attribute y numeric", "@data"]
    lines += [f"{value},{index % 2}" for index, value in enumerate(values)]
    with limit_cpu_time(CPU_TIMEOUT_SECONDS):
        return read_rows("\n".join(lines) + "\n")["town"].tolist()


@pytest.mark.parametrize(
    ("content", "format_name"),
    [
        ('{"x": 1, "y": 2}\n{"x": ', "JSON"),
        (write_to_bytes(TABLE.to_stata)[:400], "Stata"),
        ("@relation r\n@attribute y numeric\n@data\n1,2\n", "ARFF"),
        (b"$FL2 and no more", "SPSS"),
    ],
    ids=["JSON", "Stata", "ARFF", "SPSS"],
)
def test_error_for_an_invalid_file_names_the_format(content, format_name):
    with pytest.raises(TabfitError, match=f"cannot be read as {format_name}"):
        read_rows(content)


def test_object_array_in_an_npz_is_not_unpickled():
    class CreatesFileWhenUnpickled:
        def __reduce__(self):
            return Path.touch, (Path("unpickled"),)

    np.savez("table.npz", x=np.array([CreatesFileWhenUnpickled()]), y=[1.0])
    with pytest.raises(TabfitError, match="only arrays of numbers"):
        read_rows(Path("table.npz"))
    assert not Path("unpickled").exists()


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        (
            "{" + LONG_NOMINAL_LIST + ",New York}",
            "the nominal value 'New York' contains whitespace and needs quotes",
        ),
        ("{" + LONG_NOMINAL_LIST, "the line that starts with '@attribute town' must end with '}'"),
    ],
    ids=["unquoted space", "no closing brace"],
)
def test_long_invalid_arff_nominal_list_raises_an_error_before_the_timeout(declaration, message):
    with pytest.raises(TabfitError, match=f"cannot be read as ARFF: {message}"):
        read_nominal_values(declaration, ["town0", "town1"])


@pytest.mark.parametrize(
    ("quoted_value", "expected"),
    [
        ("'New York'", "New York"),
        ('"New York"', "New York"),
        ("'Washington, D.C.'", "Washington, D.C."),
        (r"'St John\'s Wood'", "St John's Wood"),
        ("'São Paulo'", "São Paulo"),
    ],
)
def test_quoted_arff_nominal_value_may_contain_spaces(quoted_value, expected):
    declaration = f"{{ {LONG_NOMINAL_LIST} , {quoted_value} }} "
    values = read_nominal_values(declaration, ["town0", quoted_value, "town199"])
    assert values == ["town0", expected, "town199"]


def test_an_arff_integer_attribute_keeps_fractions():
    text = "@relation r\n@attribute x integer\n@attribute y real\n@data\n3.92,1\n4,2\n5,4\n"
    assert list(read_rows(text)["x"]) == [3.92, 4, 5]
