//! PDFs give the sentences that a reader sees, and what is left out is reported.

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use crate::bundle::RUN;
use crate::project::{assert_refused, test_data};

/// The text of the contract, once `pdfs.py` has written it in each layout.
static CONTRACT: LazyLock<String> = LazyLock::new(|| RUN.0.python("pdfs.py", &["layouts"]));

/// A document's paragraphs with `|` between them, and standard error without its warnings about the bundle.
pub fn read(file: &str) -> (String, String) {
    let mut command = RUN.0.duda("predict --model eager --format jsonl");
    let output = command.arg(file).assert().success().get_output().clone();
    let (mut text, mut paragraph) = (String::new(), Value::Null);
    for line in String::from_utf8(output.stdout).unwrap().lines() {
        let row: Value = serde_json::from_str(line).unwrap();
        if !text.is_empty() {
            text.push(if row["line"] == paragraph { ' ' } else { '|' });
        }
        text += row["text"].as_str().unwrap();
        paragraph = row["line"].clone();
    }
    let report = String::from_utf8(output.stderr).unwrap();
    (text, report.lines().filter(|line| !line.contains("bundle")).collect())
}

#[track_caller]
pub fn assert_read(file: &str, expected: &str, left_out: &[&str]) {
    let (text, report) = read(file);
    assert_eq!(text, expected, "{file}");
    assert_eq!(report.is_empty(), left_out.is_empty(), "{file}: {report}");
    for phrase in left_out {
        assert!(report.contains(phrase), "{file}: `{phrase}` is not in: {report}");
    }
}

fn fixture(name: &str) -> String {
    format!("{}/tests/e2e/pdfs/{name}", env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn the_order_and_direction_of_drawing_change_nothing() {
    for name in [
        "plain",
        "restricted",
        "turned",
        "by_column",
        "by_row",
        "right_first",
        "justified",
        "upwards",
        "twice",
    ] {
        assert_read(&format!("{name}.pdf"), &CONTRACT, &[]);
    }
}

#[test]
fn watermarks_and_running_heads_are_left_out_and_reported() {
    for angle in [0, 45, 90] {
        assert_read(&format!("watermark-{angle}.pdf"), &CONTRACT, &["the watermark \"BORRADOR\""]);
    }
    let heads = ["\"Contrato de arrendamiento\"", "\"Página 1 de 3\"", "the page numbers"];
    assert_read("heads.pdf", &CONTRACT, &heads);
    assert_read("stamp.pdf", &CONTRACT, &["\"Copia auténtica\""]);
    let (text, report) = read(&fixture("watermark.pdf"));
    assert!(text.starts_with(&*CONTRACT) && !text.contains("BORRADOR"), "{text}");
    assert!(report.contains("the watermark \"BORRADOR\""), "{report}");
}

#[test]
fn a_footnote_follows_the_paragraph_that_it_interrupts() {
    for size in [8, 11] {
        assert_read(&format!("note-{size}.pdf"), &format!("{}|1 Según la ley vigente.", *CONTRACT), &[]);
    }
    let end = "Cualquier cambio de este contrato deberá constar por escrito y llevar la firma de las dos partes.|\
        1 Según la ley de arrendamientos vigente en la fecha de la firma.";
    assert_read(&fixture("footnote.pdf"), &format!("{} {end}", *CONTRACT), &[]);
}

#[test]
fn accents_ligatures_and_hyphens_give_whole_words() {
    LazyLock::force(&CONTRACT);
    let tex = "La rescisión del contrato conllevará una indemnización el año próximo. Tiene diez días para confirmar la firma.";
    assert_read(&fixture("latex.pdf"), tex, &[]);
    assert_read(
        "glyphs.pdf",
        "O´Donnell firma el flete del día en Ávila, sin vergüenza.²",
        &["attached files"],
    );
    let structure = "Requisitos del curso|El curso teórico-práctico se da en Castilla-La Mancha. Tiene un examen \
        teórico-práctico y da derecho a una indemnización.|Traiga su carné|Pague la tasa|Plazo|diez días|Lugar|Madrid";
    assert_read("structure.pdf", structure, &[]);
}

#[test]
fn a_cell_is_whole_and_apart_from_its_neighbours() {
    LazyLock::force(&CONTRACT);
    let cells = "Recurso|Cabe recurso de alzada ante la Dirección General de Vivienda o ante quien la supla|un mes desde el aviso";
    assert_read("table.pdf", cells, &[]);
}

#[test]
fn scanned_pages_forms_and_annotations_are_reported() {
    assert_read("extras.pdf", &CONTRACT, &["page 2, which has no text", "1 form field", "1 annotation"]);
}

#[test]
fn a_pdf_past_a_limit_is_refused_within_the_memory_cap() {
    let project = &RUN.0;
    project.python("pdfs.py", &["oversized"]);
    for (file, cause) in [
        ("spaces.pdf", "unpacks past the limit"),
        ("operators.pdf", "over 1 GiB of memory"),
        ("pages.pdf", "over 10000 pages"),
        ("long.pdf", "MiB of text"),
    ] {
        assert_refused(
            &mut project.limited("-v 2000000", &format!("predict {file} --model eager")),
            &[file, cause],
        );
    }
}

/// Runs of letters, after NFKC.
fn words(text: &str) -> Vec<String> {
    let text: String = text.nfkc().collect();
    text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).map(String::from).collect()
}

/// Twice the length of the longest common subsequence, over the two lengths.
fn agreement(ours: &[String], theirs: &[String]) -> f64 {
    let mut longest = vec![0_usize; theirs.len() + 1];
    for word in ours {
        let above = longest.clone();
        for (position, other) in theirs.iter().enumerate() {
            let matched = above[position] + usize::from(word == other);
            longest[position + 1] = matched.max(above[position + 1]).max(longest[position]);
        }
    }
    2.0 * longest[theirs.len()] as f64 / (ours.len() + theirs.len()) as f64
}

#[test]
#[ignore = "needs DUDA_TEST_DATA"]
fn public_pdfs_have_the_words_of_pdftotext_in_its_order() {
    let refused =
        HashMap::from([("grayscale-image", "scanned"), ("libreoffice-writer-password", "encrypted")]);
    // docs/reference/documents.md explains each.
    let explained = HashMap::from([
        ("libreoffice-form", 0.84),
        ("habibi", 0.57),
        ("habibi-oneline-cmap", 0.57),
        ("habibi-rotated", 0.57),
    ]);
    let broken_word = Regex::new(r"(\p{L})-\n+(\p{Ll})").unwrap();
    let files = std::fs::read_dir(test_data("documents/pdf")).unwrap();
    let paths: Vec<String> = files.map(|file| file.unwrap().path().to_str().unwrap().into()).collect();
    assert_eq!(paths.len(), 23);
    for path in paths {
        let name = Path::new(&path).file_stem().unwrap().to_str().unwrap();
        if let Some(cause) = refused.get(name) {
            assert_refused(RUN.0.duda("predict --model eager").arg(&path), &[cause]);
            continue;
        }
        let ours = words(&read(&path).0);
        // With `-raw` it keeps the order of drawing, and without it guesses at columns.
        let shares = [&[][..], &["-raw"]].map(|flags| {
            let printed =
                assert_cmd::Command::new("pdftotext").args(flags).args([&path, "-"]).unwrap().stdout;
            agreement(&ours, &words(&broken_word.replace_all(&String::from_utf8(printed).unwrap(), "$1$2")))
        });
        println!("{name}: {shares:.3?} on {} words", ours.len());
        assert!(shares[0].max(shares[1]) >= *explained.get(name).unwrap_or(&0.99), "{name}: {shares:?}");
    }
}
