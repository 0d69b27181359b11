//! `duda simplify`: its hard words, its offers, the glossary and the review page.

use serde_json::{Value, json};

use crate::bundle::{RUN, rows};
use crate::chat_server::{ChatServer, says};
use crate::project::assert_refused;

const HARD: &str = "Maximiliano Valdemoro sufragará <img src=x> cuatrocientos dividendos extraordinarios en dirección@correos.example fehacientemente.";
/// The tiny model's ranks mean nothing, so every plain word that reaches the last stage is offered.
const OFFLINE: &str = "--model eager --pipeline pipelines/lexical.yaml --set offer.least_plain=0";

/// Each hard word with its substitutes, as `word>a,b`.
fn offers(flags: &str) -> Vec<String> {
    let found = rows(&mut RUN.0.duda(&format!("simplify {flags}")));
    let shown = |hard: &Value| {
        let substitutes: Vec<String> = serde_json::from_value(hard["substitutes"].clone()).unwrap();
        format!("{}>{}", hard["word"].as_str().unwrap(), substitutes.join(","))
    };
    found.iter().flat_map(|row| row["words"].as_array().unwrap()).map(shown).collect()
}

#[test]
fn names_numbers_and_the_glossary_are_left_alone_and_a_chat_models_opposite_is_dropped() {
    let project = &RUN.0;
    project.write("hard.txt", HARD);
    project.write("glossary.txt", "Dividendo extraordinario\n");
    let server = ChatServer::start(|_, _| says("1. pagará 2. no sufragará"));
    let flags = "hard.txt --model eager --glossary glossary.txt --max-words 9 --store words";
    let chat = format!("simplify {flags} --pipeline pipelines/unihd.yaml --set generate.url={}", server.url);
    for _ in 0..2 {
        let words = rows(&mut project.duda(&chat))[0]["words"].take();
        let first = json!({
            "word": "sufragará", "start": 22, "end": 31, "substitutes": ["pagará"], "confidences": [1.0], "from_glossary": false,
        });
        assert_eq!(json!([words[0], words[1]["word"], words[2]]), json!([first, "fehacientemente", null]));
    }
    assert_eq!(server.asked().len(), 12);
    assert_eq!(project.read("hard.txt"), HARD);
}

#[test]
fn greetings_headings_and_fixed_phrases_are_left_alone() {
    let project = &RUN.0;
    project.write(
        "form.md",
        "# Sobre la rescisión unilateral.\n\nDistinguida beneficiaria:\n\n2. Plazos improrrogables\n\n\
         Cabe recurso de alzada, sin menoscabo de la rescisión.\n\nLe saluda afectuosamente,\n",
    );
    let found = offers(&format!("form.md {OFFLINE} --store form"));
    assert!(found.len() == 1 && found[0].starts_with("rescisión>"), "{found:?}");
}

#[test]
fn a_house_substitute_takes_its_terms_form() {
    let project = &RUN.0;
    project.write("terms.csv", "Term;Substitute\nabonar;pagar\ntipo impositivo;impuesto de ley\ncargo;cobro\nde oficio;sin pedirlo\n");
    project.write(
        "terms.txt",
        "Abonaron los tipos impositivos de oficio. Debe abonarlo. La carga y los cargos.",
    );
    let flags = "terms.txt --model eager --max-words 0 --glossary terms.csv";
    assert_eq!(
        offers(flags),
        [
            "Abonaron>Pagaron",
            "tipos impositivos>impuestos de ley",
            "de oficio>sin pedirlo",
            "abonarlo>pagarlo",
            "cargos>cobros"
        ]
    );
    project.write("terms.csv", "term,substitute\nabonar,pagar\nAbonar,dar\n");
    assert_refused(&mut project.duda(&format!("simplify {flags}")), &["terms.csv: line 3", "Keep one"]);
}

#[test]
#[ignore = "downloads 1.6 GB"]
fn with_no_set_up_a_letter_gets_offers_that_agree_and_none_that_reverse_it() {
    let project = &RUN.0;
    project.write(
        "real.txt",
        "Estimada señora:\n\nSu petición fue desestimada. El impago conllevará una multa. Los deudores subsanaron los desperfectos.",
    );
    let found = offers("real.txt --model eager --store real").join(" ");
    for offer in
        ["desestimada>rechazada", "subsanaron>corrigieron", "desperfectos>daños", "impago> ", "deudores> "]
    {
        assert!(found.contains(offer), "{found}");
    }
    assert!(!found.contains("señora"), "{found}");
}

#[test]
#[ignore = "needs Chromium and npm"]
fn an_editor_can_pick_type_rewrite_undo_reload_and_download() {
    let project = &RUN.0;
    let source = "# Aviso\n\nDebe **abonar** la\ncuota </script><img src=x> y abonará más. Es así.\n\n- Uno.\n\n```\ncode\n```\n";
    project.write("page.md", source);
    project.write("page-terms.txt", "abonar = pagar\n");
    project
        .duda("simplify page.md --model eager --glossary page-terms.txt --max-words 0 -o page.html")
        .assert()
        .success();
    let found = crate::node::open(project, "review.cjs", "page.html");
    assert_eq!(
        json!([found["violations"], found["overflows"], found["images"], found["errors"]]),
        json!([[], false, 0, []])
    );
    assert!(found["passes"].as_u64().unwrap() > 20);

    let picked = source.replace("**abonar**", "**pagar**");
    let typed = picked.replace("abonará", "dará <b>");
    let rewritten = typed.replace("Es así.", "Así es.");
    let expected = json!({
        "opened": source, "picked": picked, "typed": typed, "rewritten": rewritten, "reloaded": rewritten,
        "downloaded": rewritten, "undone": typed, "undoneAgain": picked, "reset": source, "restored": picked,
    });
    assert_eq!(found["steps"], expected);
    assert_eq!(found["shown"], json!(["pagar", "dará <b>", "Así es."]));
}
