//! One lexical system against another, in a report and from run to run, and a chat system's samples.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::chat::asking;
use crate::chat_server::{ChatServer, says};
use crate::project::{Project, assert_refused, draw, test_data};

const ONE: &str = "stages:
  items: {path: gold.tsv}
  import_substitutes: {path: second.tsv}
  tsar: {}
  report: {kind: lexical_report}";

/// Scores `first.tsv` and `second.tsv` in one run, and then each in a run of its own. All must be as SciPy has it.
fn assert_as_scipy(project: &Project) {
    project.write("one.yaml", ONE);
    project.write("both.yaml", format!("{ONE}\n  other: {{kind: import_substitutes, path: first.tsv}}"));
    let expected = project.python("lexical_pairs.py", &["gold.tsv", "first.tsv", "second.tsv"]);
    let expected: Vec<Vec<f64>> = serde_json::from_str(&expected).unwrap();
    let columns = ["difference", "low", "high", "p_value", "p_corrected"];
    let together = project.json("run both.yaml --out both");
    let in_report = project.query(
        &together,
        &format!("select {} from lexical_comparisons where a = 'second'", columns.join(", ")),
    );
    project.json("run one.yaml --out out --set import_substitutes.path=first.tsv");
    project.json("run one.yaml --out out");
    let diff = project.json("diff --out out");
    let in_diff = diff["lexical"].as_array().unwrap().iter().map(|row| json!(columns.map(|key| &row[key])));
    for found in [in_report, Value::from_iter(in_diff)] {
        let found: Vec<Vec<f64>> = serde_json::from_value(found).unwrap();
        assert_eq!((found.len(), expected.len()), (10, 10));
        for (own, scipys) in found.concat().into_iter().zip(expected.concat()) {
            assert!((own - scipys).abs() <= 1e-6 * scipys.abs(), "{found:?} is not {expected:?}");
        }
    }
}

fn printed(project: &Project, command: &str) -> String {
    String::from_utf8(project.duda(command).assert().success().get_output().stdout.clone()).unwrap()
}

#[test]
#[ignore = "needs DUDA_TEST_DATA"]
fn unihds_two_spanish_runs_differ_as_scipy_finds() {
    let project = Project::empty();
    for (name, source) in [
        ("gold", "tsar2022_es_test_gold"),
        ("first", "runs/tsar2022_test_es_UniHD_1"),
        ("second", "runs/tsar2022_test_es_UniHD_3"),
    ] {
        project.write(
            &format!("{name}.tsv"),
            std::fs::read(test_data(&format!("tsar2022/{source}.tsv"))).unwrap(),
        );
    }
    assert_as_scipy(&project);
    assert!(
        printed(&project, "diff --out out")
            .contains("Better: ACC@1 went from 57.1% to 65.2% on the 368 items")
    );
}

/// 200 items with 150 words. Each substitute of a system is in the gold with its chance.
fn write_systems(project: &Project, chances: [f64; 2]) {
    let file = |substitutes: &dyn Fn(usize) -> String| -> String {
        (0..200)
            .map(|item| format!("Frase {item} con w{0}.\tw{0}\t{1}\n", item % 150, substitutes(item)))
            .collect()
    };
    project.write("gold.tsv", file(&|_| "a\ta\tb\tc\td".into()));
    for (name, chance) in ["first", "second"].into_iter().zip(chances) {
        let list = |item: usize| {
            let substitute = |rank: usize| {
                let word = ["a", "b", "c", "d"][(item + rank) % 4];
                if draw(format!("{name} {item} {rank}")) < chance { word.into() } else { format!("no{word}") }
            };
            [0, 1, 2, 3].map(substitute).join("\t")
        };
        project.write(&format!("{name}.tsv"), file(&list));
    }
}

#[test]
fn a_better_system_is_found_in_the_report_and_the_diff() {
    let project = Project::empty();
    write_systems(&project, [0.3, 0.6]);
    assert_as_scipy(&project);
    let page = project.read("both/latest/report.html");
    assert!(page.contains("second against first") && page.contains("The former is better in "), "{page}");
    assert!(printed(&project, "diff --out out").starts_with("second: Better: ACC@1 went from"));

    // Items are matched by content, and one whose gold changed is left out.
    let gold = project.read("gold.tsv").replacen("\td\n", "\te\n", 1);
    project.write("gold.tsv", Vec::from_iter(gold.lines().rev()).join("\n"));
    project.json("run one.yaml --out out");
    let diff = printed(&project, "diff --out out");
    assert!(
        diff.contains("Within noise")
            && diff.contains("on the 199 items")
            && diff.contains("Left out: 2 items"),
        "{diff}"
    );
    project.json("run one.yaml --out out --set import_substitutes.path=first.tsv");
    assert!(printed(&project, "diff --out out").starts_with("first: Worse"));
}

#[test]
fn a_file_of_substitutes_may_lack_items_but_not_be_of_other_ones() {
    let project = Project::empty();
    project.write("one.yaml", ONE);
    project.write("gold.tsv", "Es árido.\tárido\tseco\nEs níveo.\tníveo\tblanco\n");
    project.write("second.tsv", "Es árido.\tárido\tárido\tseco\n");
    let result = project.json("run one.yaml --out out");
    assert_eq!(
        project.query(&result, "select value from lexical_metrics where metric = 'acc@1'"),
        json!([[0.5]])
    );
    assert!(
        project.read("out/latest/report.html").contains("no line for 1 of the 2 items, which count as wrong")
    );
    project.write("second.tsv", "Es árido.\tárido\tseco\nEs níveo\tníveo\tblanco\n");
    assert_refused(&mut project.duda("run one.yaml"), &["second.tsv: line 2 (níveo) matches no item"]);
    project.json("run one.yaml --set items.limit=1");
    project.write("second.tsv", "Es otro.\totro\tseco\n");
    assert_refused(&mut project.duda("run one.yaml --dry-run"), &["second.tsv", "for the same items"]);
}

/// A chat system and its fusion, on 20 words. The server is right on the first sample, and then as its seed has it.
pub fn sampled() -> (Project, String, ChatServer) {
    let server = ChatServer::start(|asked, _| {
        says(if asked.body["seed"].as_u64().is_none_or(|seed| seed % 2 == 0) {
            "1. uno\n2. tres"
        } else {
            "1. tres\n2. dos"
        })
    });
    let words = Vec::from_iter(('a'..='t').map(|letter| format!("voz{letter}")));
    let (project, run) = asking(&words.join(" "), &server.url);
    project.edit("chat.yaml", "  tsar: {reads: [items, parse]}", "  fuse: {}\n  tsar: {}");
    project.edit("chat.yaml", ", reads: [items, parse, tsar]", "");
    (project, run, server)
}

#[test]
fn samples_reuse_the_stored_reply_share_one_budget_and_give_a_mean_and_a_spread() {
    let (project, run, server) = sampled();
    project.json(&run);
    assert!(project.read("out/latest/report.html").contains("Set `generate.samples`"));
    let run = format!("{run} --set generate.samples=4");
    assert_refused(
        &mut project.duda(&format!("{run} --set generate.budget.requests=59")),
        &["60 new requests"],
    );
    assert_refused(
        &mut project.duda(&format!("{run} --set generate.parameters.seed=1")),
        &["the same request"],
    );
    let result = project.json(&run);
    let seeds = Vec::from_iter(server.asked().iter().filter_map(|asked| asked.body["seed"].as_u64()));
    assert_eq!((server.asked().len(), HashSet::<&u64>::from_iter(&seeds).len()), (80, 60));

    let hits = 20 + seeds.iter().filter(|&seed| seed % 2 == 0).count();
    let query = |sql: &str| project.query(&result, sql);
    let means = query("select round(80 * value)::int from lexical_metrics where metric = 'acc@1'");
    assert_eq!(means, json!([[hits], [hits]]));
    let each = "select draw, avg((substitute = 'uno')::int) v from substitutes where rank = 1 and system = 'unihd' group by 1";
    assert_eq!(
        query(
            "select draw, value from lexical_samples where metric = 'acc@1' and system = 'unihd' order by 1"
        ),
        query(&format!("{each} order by 1"))
    );
    let spread = query(&format!("select stddev(v), min(v), max(v) from ({each})"));
    let [sd, least, most] = [0, 1, 2].map(|column| spread[0][column].as_f64().unwrap());
    let table = project.read("out/latest/report/tables/samples.csv");
    assert!(table.contains(&format!("unihd,4,{sd:.3} ({least:.3}\u{a0}to\u{a0}{most:.3})")), "{table}");
    assert!(
        project.read("out/latest/report.html").contains(&format!("From {:.1}% to 100.0%", 100.0 * least))
    );
    let exported =
        project.json("tsar-score --gold items.tsv --predictions out/latest/predictions/draw-3/unihd.tsv");
    assert_eq!(exported["acc@1"], query(&format!("select v from ({each}) where draw = 3"))[0][0]);

    let changes = project.json("diff --out out")["lexical"].take();
    assert_eq!((changes.as_array().unwrap().len(), &changes[0]["a"]), (20, &json!(1.0)));
    assert_eq!(changes[0]["b"], hits as f64 / 80.0);
}

#[test]
fn more_sentences_with_the_same_words_do_not_narrow_an_interval() {
    let project = Project::empty();
    project.write("one.yaml", ONE);
    let interval = |copies: usize| {
        let file = |substitute: fn(usize) -> &'static str| -> String {
            (0..30 * copies)
                .map(|item| format!("Frase {item}: w{0}.\tw{0}\t{1}\n", item % 30, substitute(item)))
                .collect()
        };
        project.write("gold.tsv", file(|_| "a"));
        project.write("second.tsv", file(|item| ["a", "b"][item % 2]));
        project.query(
            &project.json("run one.yaml"),
            "select low, high from lexical_metrics where metric = 'acc@1'",
        )
    };
    assert_eq!(interval(10), interval(1));
}
