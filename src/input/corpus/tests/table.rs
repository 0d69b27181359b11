//! Files as people save them are read alike, or refused with their line.

use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, Int64Array, RecordBatch, TimestampMillisecondArray};
use rust_xlsxwriter::{Formula, Workbook};

use super::*;

const CLEAN: [[&str; 2]; 2] = [["Sí, \"ya\"; voy", "1"], ["año", "2"]];

fn read_as(name: &str, content: impl AsRef<[u8]>, format: &Format) -> Result<Table> {
    let (_folder, path) = write(name, content);
    Table::read(&path, format, &["text", "label"])
}

fn read(name: &str, content: impl AsRef<[u8]>) -> Result<Table> {
    read_as(name, content, &Format::default())
}

fn cells(table: &Table) -> Vec<[&str; 2]> {
    let columns = ["text", "label"].map(|name| table.column(name).unwrap());
    table.rows.iter().map(|row| columns.map(|i| row.cells[i].trim())).collect()
}

fn numbers(table: &Table) -> Vec<usize> {
    table.rows.iter().map(|row| row.number).collect()
}

#[test]
fn text_files_are_read_alike() {
    let csv = "text,label\n\"Sí, \"\"ya\"\"; voy\",1\naño,2\n";
    let with = |separator: &str| {
        csv.replace(",l", &format!("{separator}l"))
            .replace(",1", &format!("{separator}1"))
            .replace(",2", &format!("{separator}2"))
    };
    let utf16 = |text: String| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files: Vec<(&str, Vec<u8>)> = vec![
        ("plain.CSV", csv.into()),
        ("semicolon.csv", with(";").into()),
        ("pipe.csv", with("|").into()),
        ("quoted.tsv", with("\t").into()),
        ("declared.csv", format!("sep=~\n{}", with("~")).into()),
        ("windows.csv", format!("\u{feff}{}", csv.replace('\n', "\r\n")).into()),
        ("mac.csv", csv.replace('\n', "\r").into()),
        ("unicode.txt", utf16(with("\t"))),
        ("header.csv", csv.replace("text,label", " Text , LABEL").into()),
        ("title.csv", format!("\"Draft\" corpus, 2024, v2\n\n{}", with(";")).into()),
        ("blank.csv", csv.replace('\n', "\n,\n  \n\n").into()),
        ("trailing.csv", csv.replace("1\n", "1,\n").replace("2\n", "2,\n").into()),
        ("padded.csv", csv.replace("\",1", "\"  ,1").into()),
        ("joined.csv", csv.replace("año", "text,label\naño").into()),
        (
            "a.jsonl",
            "{\"text\":\"Sí, \\\"ya\\\"; voy\",\"label\":1}\n\n{\"Label\":\"2\",\"text\":\"año\"}".into(),
        ),
    ];
    for (name, content) in files {
        let table = read(name, content).unwrap();
        assert_eq!(cells(&table), CLEAN, "{name}");
        assert_eq!(table.columns.len(), 2, "{name}");
    }
}

#[test]
fn rows_are_numbered_as_in_an_editor() {
    for end in ["\n", "\r\n", "\r"] {
        let csv = "Title\n\ntext,label\n\"a\nb\",1\n\n\nc,2\nd,3".replace('\n', end);
        assert_eq!(numbers(&read("a.csv", csv).unwrap()), [4, 8, 9]);
    }
}

#[test]
fn a_table_is_found_without_wanted_names() {
    let (_folder, path) = write("a.csv", "Results\nfold;mcd;deb\n1;0,4;0,3\n2;0,5;0,2\n");
    assert_eq!(Table::read(&path, &Format::default(), &[]).unwrap().columns, ["fold", "mcd", "deb"]);
}

#[test]
fn only_a_number_finds_a_column_by_its_place() {
    // Polars gives such names to the columns of a matrix.
    let table = read("a.csv", "text,label,column_0,column_4\na,1,x,y\n").unwrap();
    assert_eq!(["topic", "4"].map(|name| table.column(name)), [None, Some(3)]);
}

#[test]
fn columns_get_distinct_names() {
    let table = read("a.csv", ",text,label,n,n,n_2,An\u{303}o,Text,\n0,a,1,,,,,,\n").unwrap();
    assert_eq!(table.columns, ["column_1", "text", "label", "n", "n_3", "n_2", "Año", "Text"]);
    assert_eq!(["año ", "Text", "TEXT"].map(|name| table.column(name)), [Some(6), Some(7), None]);
}

#[test]
fn other_encodings_need_the_setting() {
    let latin = b"text,label\r\nmes,1\r\na\xf1o,2\r\n";
    assert_refused(read("a.csv", latin), &["a.csv", "line 3", "`encoding`"]);
    let encoding = |label: &str| Format { encoding: Some(label.into()), ..Format::default() };
    assert_eq!(cells(&read_as("a.csv", latin, &encoding("latin1")).unwrap())[1], CLEAN[1]);
    assert_refused(read_as("a.csv", latin, &encoding("ansi")), &["`ansi`", "windows-1252"]);
}

#[test]
fn the_separator_can_be_set() {
    let separator = |name: &str| Format { separator: Some(name.into()), ..Format::default() };
    assert_eq!(cells(&read_as("a.csv", "text:label\na:1", &separator(":")).unwrap()), [["a", "1"]]);
    assert_eq!(cells(&read_as("a.csv", "text\tlabel\na\t1", &separator("tab")).unwrap()), [["a", "1"]]);
    assert_refused(read_as("a.csv", "", &separator("::")), &["`separator`"]);
}

#[test]
fn quote_marks_in_a_tsv_may_be_text() {
    for texts in [
        ["\"Ven\", dijo", "b", "\"Todo\""],
        ["\"Sin cerrar", "b", "c"],
        ["\"Abre aquí", "b", "y cierra aquí\""],
        ["\"Todo\"", "dijo \"no\"", "c"],
    ] {
        let tsv = format!("text\tlabel\n{}\t1\n", texts.join("\t1\n"));
        assert_eq!(cells(&read("a.tsv", tsv).unwrap()), texts.map(|text| [text, "1"]));
    }
    assert_eq!(cells(&read("a.tsv", "text\tlabel\n\"a\nb\"\t1\n").unwrap()), [["a\nb", "1"]]);
}

#[test]
fn what_would_be_misread_is_refused() {
    let cases: &[(&str, &str, &[&str])] = &[
        ("a.csv", "text,label\na,1\nb, c,2\n", &["line 3 has 3 cells"]),
        ("a.csv", "text,label,note\na,1,\nb, c,2,\n", &["line 3 has 4 cells"]),
        ("a.csv", "text,label\na\nb,1\n", &["line 2 has only 1"]),
        ("a.csv", "text,label\na,1\nb,\"2\nc,3\n", &["line 3", "not closed"]),
        ("a.csv", "text,label\n\"a,1\n\"b\",2\n", &["line 2", "not closed"]),
        ("a.csv", "text,label\n\"a\" b,1\n", &["line 2", "not closed"]),
        ("a.csv", "label,text\n1, \"a\"\n", &["line 2", "a space"]),
        ("a.tsv", "text\tlabel\n\"a \"\"b\"\"\"\t1\n\"c\t2\n", &["line 3", "not closed"]),
        ("a.csv", "texto;label\na, b, c;1\n", &["did you mean `texto`?", "`label`"]),
        ("a.csv", "text,label,text\na,1,b\n", &["2 columns are named `text`"]),
        ("a.csv", "Text,label,TEXT\na,1,b\n", &["2 columns are named `text`"]),
        ("a.csv", " \n", &["empty"]),
        ("a.jsonl", "{\"text\":\"a\",\"label\":1}\n{\"text\":\n", &["line 2"]),
        ("a.jsonl", "{\"text\":\"a\",\"label\":[1]}", &["line 1", "`label` holds a list"]),
        ("a.json", "[{\"text\":\"a\",\"label\":[1]}]", &["row 1", "`label` holds a list"]),
        ("a.ndjson", "{\"text\":\"a\"}", &["no column is named `label`"]),
        ("a.xlsx", "text,label", &["XLSX"]),
        ("a.parquet", "text,label", &["Parquet"]),
        ("a.ods", "", &[".xlsx"]),
    ];
    for (name, content, phrases) in cases {
        assert_refused(read(name, content), &[&[*name], *phrases].concat());
    }
    let (folder, _) = write("a.csv", "");
    assert_refused(Table::read(&folder.path().join("b.csv"), &Format::default(), &[]), &["b.csv", "path"]);
}

/// A cover sheet, then one sheet per name with a title, a margin and the clean rows.
fn workbook(names: &[&str]) -> Workbook {
    let mut book = Workbook::new();
    book.add_worksheet().write(0, 0, "Notes").unwrap();
    for name in names {
        let sheet = book.add_worksheet().set_name(*name).unwrap();
        sheet.write(1, 1, "A title").unwrap().write_row(3, 2, ["Text", "label"]).unwrap();
        sheet.write(4, 2, CLEAN[0][0]).unwrap().write(4, 3, 1.0).unwrap();
        sheet.write(6, 2, CLEAN[1][0]).unwrap().write(6, 3, 2.0).unwrap();
    }
    book
}

#[test]
fn the_sheet_with_the_columns_is_read() {
    let table = read("a.xlsx", workbook(&["Data"]).save_to_buffer().unwrap()).unwrap();
    assert_eq!((cells(&table), numbers(&table), table.columns.len()), (CLEAN.to_vec(), vec![5, 7], 2));

    let two = workbook(&["Train", "Test"]).save_to_buffer().unwrap();
    let sheet = |name: &str| Format { sheet: Some(name.into()), ..Format::default() };
    assert_refused(read("a.xlsx", &two), &["`sheet`", "`Train`, `Test`"]);
    assert_eq!(cells(&read_as("a.xlsx", &two, &sheet("test")).unwrap()), CLEAN);
    assert_refused(read_as("a.xlsx", &two, &sheet("Trian")), &["did you mean `Train`?"]);
}

#[test]
fn a_formula_error_is_no_label() {
    let mut book = workbook(&["Data"]);
    book.worksheet_from_index(1).unwrap().write(6, 3, Formula::new("NA()").set_result("#N/A")).unwrap();
    assert_refused(read("a.xlsx", book.save_to_buffer().unwrap()), &["`Data`, row 7", "#N/A"]);
}

#[test]
fn a_formula_with_no_saved_value_is_refused_in_a_needed_column_only() {
    let with_formula = |column: u16, saved: Option<&str>| {
        let mut book = workbook(&["Data"]);
        let formula = saved.into_iter().fold(Formula::new("TRIM(A1)"), Formula::set_result);
        let sheet = book.worksheet_from_index(1).unwrap();
        sheet.write(3, 4, "note").unwrap().write(6, column, formula).unwrap();
        read("a.xlsx", book.save_to_buffer().unwrap())
    };
    assert_refused(with_formula(2, None), &["`Data`, row 7", "`Text`", "no saved value"]);
    assert_eq!(cells(&with_formula(2, Some("año")).unwrap()), CLEAN);
    assert_eq!(with_formula(4, None).unwrap().rows[1].cells[2], "");
}

#[test]
fn a_merged_cell_fills_each_of_its_rows_and_a_heading_fills_no_label() {
    let mut book = Workbook::new();
    let sheet = book.add_worksheet();
    let plain = rust_xlsxwriter::Format::new();
    sheet.write_row(1, 1, ["text", "label"]).unwrap().write_column(2, 1, ["a", "b", "c"]).unwrap();
    for ([top, left, bottom, right], text) in [
        ([0, 1, 0, 2], "A title"),
        ([2, 2, 4, 2], "x"),
        ([5, 1, 5, 2], "A heading"),
        ([6, 1, 7, 1], "tall"),
        ([6, 2, 7, 2], "y"),
    ] {
        sheet.merge_range(top, left as u16, bottom, right as u16, text, &plain).unwrap();
    }
    sheet.write(3, 2, "unseen").unwrap();
    let table = read("a.xlsx", book.save_to_buffer().unwrap()).unwrap();
    assert_eq!(cells(&table), [["a", "x"], ["b", "x"], ["c", "x"], ["A heading", ""], ["tall", "y"]]);
}

#[test]
fn json_as_python_writes_it_is_read() {
    let rows = [
        r#"{"text": "NaN \"Infinity\" \\ud83d \ud83d\ude00 \uD83D", "label": 1, "note": [NaN, -Infinity]}"#,
        r#"{"text": "\ude00a", "label": NaN}"#,
    ];
    for (name, content) in [("a.jsonl", rows.join("\n")), ("a.json", format!("[{}]", rows.join(",")))] {
        let expected = [["NaN \"Infinity\" \\ud83d 😀 \u{fffd}", "1"], ["\u{fffd}a", ""]];
        assert_eq!(cells(&read(name, content).unwrap()), expected);
    }
}

#[test]
fn parquet_values_become_text() {
    let columns: [(&str, ArrayRef); 3] = [
        ("text", Arc::new(BinaryArray::from_iter_values(CLEAN.map(|row| row[0])))),
        ("label", Arc::new(Int64Array::from(vec![1, 2]))),
        ("at", Arc::new(TimestampMillisecondArray::from(vec![Some(0), None]).with_timezone("UTC"))),
    ];
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let mut writer = parquet::arrow::ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    let table = read("a.parquet", writer.into_inner().unwrap()).unwrap();
    assert_eq!((cells(&table), numbers(&table)), (CLEAN.to_vec(), vec![1, 2]));
    assert_eq!([&table.rows[0].cells[2], &table.rows[1].cells[2]], ["1970-01-01T00:00:00Z", ""]);
}
