"""Prints a review sheet's rows as JSON, or saves a copy with some cells changed.

Usage: review.py SHEET [COPY CHANGES], where CHANGES lists [line, column, value].
A copy named .csv is saved as Excel saves one in Spain.
"""

import csv
import json
import sys

import openpyxl

book = openpyxl.load_workbook(sys.argv[1])
sheet = book["review"]
header = [cell.value for cell in sheet[1]]
assert not [cell for row in sheet.iter_rows() for cell in row if cell.data_type == "f"], "a cell is a formula"
if len(sys.argv) == 2:
    print(json.dumps([dict(zip(header, row, strict=True)) for row in sheet.iter_rows(2, values_only=True)]))
    sys.exit()
for line, column, value in json.loads(sys.argv[3]):
    sheet.cell(line, 1 + header.index(column)).value = value
if sys.argv[2].endswith(".csv"):
    with open(sys.argv[2], "w", newline="", encoding="cp1252", errors="replace") as file:
        csv.writer(file, delimiter=";").writerows(sheet.iter_rows(values_only=True))
else:
    book.save(sys.argv[2])
