"""Writes a file past each of duda's limits, and prints the commands that read them and what each must say."""

import json
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

MIB = 1 << 20
SPREADSHEET = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def workbook(name, cells, padding=0):
    rows = "".join(f'<row><c r="{at}" t="inlineStr"><is><t>x</t></is></c></row>' for at in cells)
    link = '<Relationships><Relationship Id="a" Type="{}" Target="{}"/></Relationships>'
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        book.writestr("_rels/.rels", link.format(f"{RELATIONS}/officeDocument", "xl/workbook.xml"))
        book.writestr("xl/_rels/workbook.xml.rels", link.format(f"{RELATIONS}/worksheet", "worksheets/s.xml"))
        sheets = '<sheets><sheet name="s" sheetId="1" r:id="a"/></sheets>'
        book.writestr(
            "xl/workbook.xml", f'<workbook xmlns="{SPREADSHEET}" xmlns:r="{RELATIONS}">{sheets}</workbook>'
        )
        with book.open("xl/worksheets/s.xml", "w") as sheet:
            sheet.write(f"<worksheet><sheetData>{rows}</sheetData>".encode())
            for _ in range(padding):
                sheet.write(b" " * MIB)
            sheet.write(b"</worksheet>")


with open("file.csv", "wb") as sparse:
    sparse.truncate(3000 * MIB)
Path("cell.csv").write_text("complex,simple\n" + "a" * 2 * MIB + ",b\n")
Path("line.jsonl").write_text(json.dumps({"complex": "a" * 40 * MIB}))
Path("columns.csv").write_text("complex,simple" + ",x" * 20_000 + "\n")
workbook("unzipped.xlsx", ["A1"], padding=1030)
workbook("stray.xlsx", [f"A{row}" for row in range(1, 5000)] + ["XFD1048576"])
repeated = pa.DictionaryArray.from_arrays([0] * 20_000, ["a" * (MIB // 2)])
pq.write_table(pa.table({"complex": repeated, "simple": repeated}), "repeated.parquet", store_schema=False)
tables = {
    "file.csv": "over 1 GiB",
    "cell.csv": "row 2 has a cell over 1 MiB",
    "line.jsonl": "line 1 is over 16 MiB",
    "columns.csv": "16384 columns",
    "unzipped.xlsx": "unpacks to over 1 GiB",
    "stray.xlsx": "unpacks to over 1 GiB",
    "repeated.parquet": "unpacks to over 1 GiB",
}

laughs = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))
seeds = list(range(3000))
pipelines = {
    "size": ("#" * 2 * MIB, "over 1 MiB"),
    "brackets": ("stages: " + "[" * 500_000, "nests more than 64"),
    "blocks": ("- " * 200_000, "nests more than 64"),
    "laughs": (laughs, "invalid YAML"),
    "aliases": (f"a: &a {'x' * 300_000}\nb: [{'*a, ' * 100_000}]", "aliases expand to over 8 MiB"),
    "stages": ("stages:\n" + "".join(f" s{n}: {{kind: corpus}}\n" for n in range(2000)), "over 1000 stages"),
    "matrix": (
        f"stages: {{corpus: {{matrix: {{limit: {seeds}, name: {[f's{n}' for n in seeds]}}}}}}}",
        "100000 tasks",
    ),
    "gathering": (
        f"stages: {{items: {{}}, prompt: {{reads: items, template: t, matrix: {{shots: {seeds}}}}}, "
        f"generate: {{reads: prompt, matrix: {{concurrency: {seeds}}}}}}}",
        "over 2000000 artifacts",
    ),
}
for name, (text, _) in pipelines.items():
    Path(f"{name}.yaml").write_text(text)

cases = [(f"inspect {name} --complex complex --simple simple", phrase) for name, phrase in tables.items()]
print(json.dumps(cases + [(f"run {name}.yaml", phrase) for name, (_, phrase) in pipelines.items()]))
