"""One table, in the formats that various programs export."""

import bz2
import gzip
import io
import json
import lzma
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat

ROW_COUNT = 24


def make_survey_table():
    rng = np.random.default_rng(0)
    first_day = pd.Timestamp("2021-01-25")
    table = pd.DataFrame(
        {
            "site": rng.choice(["Nord", "Süd", "West End"], ROW_COUNT),
            "day": first_day + pd.to_timedelta(rng.integers(0, 700, ROW_COUNT), "D"),
            "mass": rng.uniform(900, 9000, ROW_COUNT).round(2),
            "ph": rng.uniform(5, 9, ROW_COUNT).round(1),
            "y": rng.uniform(1, 99, ROW_COUNT).round(2),
        }
    ).astype({"day": "M8[us]"})
    table.loc[3, "ph"] = np.nan
    return table


TABLE = make_survey_table()
COLUMN_NAMES = list(TABLE)


def format_rows(
    delimiter=",",
    date_format="%Y-%m-%d",
    number_marks=("", "."),
    missing_token="",
    site_format="{}",
    mass_format="{}",
):
    """Return TABLE's data lines. `number_marks` are the group separator and the decimal mark."""
    group_separator, decimal_mark = number_marks

    def format_number(value):
        if np.isnan(value):
            return missing_token
        return f"{value:_}".translate({ord("_"): group_separator, ord("."): decimal_mark})

    return [
        delimiter.join(
            [
                site_format.format(row.site),
                row.day.strftime(date_format),
                mass_format.format(format_number(row.mass)),
                format_number(row.ph),
                format_number(row.y),
            ]
        )
        for row in TABLE.itertuples()
    ]


def build_text(data_lines, delimiter=",", preamble=(), footer=(), header=None, newline="\n"):
    header = [delimiter.join(COLUMN_NAMES)] if header is None else header
    return newline.join([*preamble, *header, *data_lines, *footer]) + newline


def add_row_numbers(data_lines, line_format):
    """Apply `line_format` to each line's number, from 1, and the line."""
    return [line_format.format(number, line) for number, line in enumerate(data_lines, 1)]


def write_to_bytes(write):
    """Return the bytes that `write` writes to the file object that it is passed."""
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def build_zip(content_by_name):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in content_by_name.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def build_workbook(
    preamble=(), footer=(), header=(COLUMN_NAMES,), merged_ranges=(), transform_row=lambda row: row
):
    workbook = openpyxl.Workbook()
    rows = TABLE.astype(object).where(TABLE.notna(), None).to_numpy().tolist()
    for row in [*preamble, *header, *map(transform_row, rows), *footer]:
        workbook.active.append(row)
    for cell_range in merged_ranges:
        workbook.active.merge_cells(cell_range)
    return write_to_bytes(workbook.save)


def stringify_if_target_is_high(row):
    """Convert the date, the mass and a missing pH to German text if the target is at least 50."""
    site, day, mass, ph, y = row
    if y < 50:
        return row
    return [site, f"{day:%d.%m.%Y}", str(mass).replace(".", ","), "n/a" if ph is None else ph, y]


def export_with_readstat(write, **options):
    write(TABLE.assign(day=TABLE.day.dt.date), "export", **options)
    return Path("export").read_bytes()


def build_text_with_subtotals():
    lines = []
    for index, batch in enumerate((TABLE[:10], TABLE[10:])):
        lines += format_rows()[batch.index[0] : batch.index[-1] + 1]
        lines.append(f"Batch {index} Total,,{batch.mass.sum():.2f},,{batch.y.sum():.2f}")
    return build_text(lines, footer=[f"Total,,{TABLE.mass.sum():.0f},,{TABLE.y.sum():.1f}"])


CSV_TEXT = build_text(format_rows())
# Each function returns a file's content.
EXPORTERS = {
    "excel, german": lambda: build_text(
        format_rows(";", "%d.%m.%Y", ".,", "#NV", mass_format="{} €"), ";", newline="\r\n"
    ).encode("cp1252"),
    "excel, french": lambda: build_text(format_rows(";", "%d/%m/%Y", "\u202f,"), ";").encode(
        "utf-8-sig"
    ),
    "excel, swiss": lambda: build_text(
        format_rows(";", "%d.%m.%y", "’.", mass_format="CHF {}"), ";", preamble=["sep=;"]
    ),
    "excel, american": lambda: build_text(
        format_rows(",", "%m/%d/%Y 0:00", ",.", mass_format='" ${} "'), footer=[",,,,"] * 3
    ),
    "excel, brazilian": lambda: build_text(
        format_rows(";", "%d/%m/%Y", ".,", "-", mass_format="R$ {}"), ";"
    ),
    "excel, japanese": lambda: build_text(
        format_rows(date_format="%Y年%m月%d日", mass_format="{}円")
    ).encode("utf-8-sig"),
    "excel, unicode text": lambda: build_text(
        format_rows("\t", "%d-%b-%y"), "\t", newline="\r\n"
    ).encode("utf-16"),
    "excel, subtotals": build_text_with_subtotals,
    "workbook, title and notes": lambda: build_workbook(
        preamble=[["Survey of 2021"], []],
        footer=[[], ["Source: our lab"], ["1) Revised in 2022"]],
        merged_ranges=["A1:E1", "A29:C29"],
    ),
    "workbook, units": lambda: build_workbook(
        header=[COLUMN_NAMES, [None, None, "kg", "-", "mg/L"]]
    ),
    "workbook, two header rows": lambda: build_workbook(
        header=[["site", "day", "Measured", None, "y"], [None, None, "mass", "ph"]],
        merged_ranges=["A1:A2", "B1:B2", "C1:D1", "E1:E2"],
    ),
    "workbook, some cells as text": lambda: build_workbook(
        transform_row=stringify_if_target_is_high
    ),
    "workbook, total": lambda: build_workbook(
        footer=[["Total", None, TABLE.mass.sum(), None, TABLE.y.sum()]]
    ),
    "r, write.csv": lambda: build_text(
        add_row_numbers(format_rows(missing_token="NA", site_format='"{}"'), '"{}",{}'),
        header=['"","' + '","'.join(COLUMN_NAMES) + '"'],
    ),
    "r, write.csv2": lambda: build_text(
        add_row_numbers(format_rows(";", number_marks=("", ","), missing_token="NA"), '"{}";{}'),
        header=['"";' + ";".join(COLUMN_NAMES)],
    ),
    "r, write.table": lambda: build_text(
        add_row_numbers(format_rows(" ", missing_token="NA", site_format='"{}"'), '"case {}" {}'),
        header=['"' + '" "'.join(COLUMN_NAMES) + '"'],
    ),
    "r, unquoted tabs": lambda: build_text(
        add_row_numbers(format_rows("\t", missing_token="NA"), "{}\t{}"), "\t"
    ),
    "stata, delimited": lambda: build_text(format_rows(date_format="%d%b%Y", missing_token=".")),
    "stata, 114": lambda: write_to_bytes(lambda file: TABLE.to_stata(file, version=114)),
    "stata, 118": lambda: write_to_bytes(
        lambda file: TABLE.astype({"site": "category"}).to_stata(
            file, version=118, write_index=False
        )
    ),
    "spss": lambda: export_with_readstat(pyreadstat.write_sav),
    "spss, csv": lambda: build_text(format_rows(date_format="%m/%d/%Y", missing_token=" ")).encode(
        "utf-8-sig"
    ),
    "sas, transport": lambda: export_with_readstat(pyreadstat.write_xport, file_format_version=5),
    "sas, csv": lambda: build_text(format_rows(date_format="%d%b%Y:00:00:00", missing_token=".")),
    "pandas, index twice": lambda: pd.read_csv(io.StringIO(TABLE.to_csv())).to_csv(),
    "pandas, two levels": lambda: TABLE.set_axis(
        pd.MultiIndex.from_tuples(zip("aabbb", COLUMN_NAMES, strict=True)), axis=1
    ).to_csv(index=False),
    "pandas, excel": lambda: write_to_bytes(TABLE.to_excel),
    "pandas, feather": lambda: write_to_bytes(
        TABLE.astype({"ph": "float32", "site": "category"}).to_feather
    ),
    "pandas, json": lambda: TABLE.to_json(date_format="iso"),
    "pandas, json by index": lambda: TABLE.to_json(orient="index", date_format="iso"),
    "pandas, json split": lambda: TABLE.to_json(orient="split", date_format="iso"),
    "pandas, json table": lambda: TABLE.to_json(orient="table"),
    "json lines": lambda: gzip.compress(
        TABLE.to_json(orient="records", lines=True, date_format="iso").encode()
    ),
    "json from an api": lambda: json.dumps(
        {
            "count": ROW_COUNT,
            "results": json.loads(TABLE.to_json(orient="records", date_format="iso")),
        },
        indent=1,
    ),
    "weka": lambda: build_text(
        format_rows(missing_token="?", site_format="'{}'"),
        header=[
            "% a survey",
            "@RELATION survey",
            "@attribute site string",
            '@attribute day date "yyyy-MM-dd"',
            *(f"@attribute {name} numeric" for name in COLUMN_NAMES[2:]),
            "@data",
        ],
    ),
    "logger": lambda: build_text(
        format_rows("\t", "%Y/%m/%d", missing_token="NaN"),
        preamble=["Instrument:\tXR-200", "Serial:\t10442", "Started:\t2021-01-25 08:00", ""],
        header=["\t".join(COLUMN_NAMES), "\t\t[g]\t[-]\t[mV]"],
        footer=["", "End of data"],
    ),
    "spectrometer": lambda: build_text(
        format_rows(mass_format="{} mg"), preamble=["# method: ICP, run 4", "# operator: Ann"]
    ),
    "numpy": lambda: build_text(
        format_rows(" ", missing_token="nan", site_format='"{}"'),
        header=["# " + " ".join(COLUMN_NAMES)],
    ),
    "statistics office": lambda: build_text(
        format_rows(";", missing_token="..", number_marks=(" ", ",")),
        ";",
        preamble=["Table 4. Wells by site;;;;", "Kilograms;;;;", ";;;;"],
        footer=[
            ";;;;",
            "Footnotes:;;;;",
            "1;Revised figures;;;",
            ".. not available;;;;",
            "© Statistics Office 2023;;;;",
        ],
    ),
    "agency with a long legend": lambda: build_text(
        format_rows(),
        footer=[
            "",
            "Symbols",
            *(
                f'{code},"the code {code}, explained"'
                for code in "abcdefghijklmnopqrstuvwxyzABCDEF"
            ),
        ],
    ),
    "psql": lambda: build_text(format_rows("|"), "|", footer=[f"({ROW_COUNT} rows)"]),
    "mysql": lambda: build_text(format_rows("\t", "%Y-%m-%d 00:00:00", missing_token="\\N"), "\t"),
    "zip": lambda: build_zip({"survey.csv": CSV_TEXT, "README.txt": "About the survey"}),
    "zip of a workbook": lambda: build_zip({"survey.xlsx": build_workbook()}),
    "zip of parquet": lambda: build_zip({"survey.parquet": TABLE.to_parquet()}),
    "bzip2": lambda: bz2.compress(CSV_TEXT.encode()),
    "xz": lambda: lzma.compress(CSV_TEXT.encode()),
}
