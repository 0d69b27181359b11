//! Stable folds, as a corpus changes.

use serde_json::{Value, json};

use crate::project::{Project, QUICKSTART, assert_refused, test_data};

/// Splits a corpus, and gives the run's folder.
fn split(project: &Project, flags: &str) -> String {
    project.run(&format!("split {flags}"))["run"].as_str().unwrap().into()
}

/// How many texts are in a group that two runs have whole, and how many of those changed a role.
fn kept_and_moved(project: &Project, runs: [&str; 2]) -> Value {
    let [a, b] = runs.map(|run| {
        format!(
            "(select members, fold, any_value(role) as role, count(*) as texts from '{run}/tables/folds/*.parquet' \
             join (select id, string_agg(text, '|' order by text) over (partition by \"group\") as members \
             from '{run}/tables/examples/*.parquet') using (id) group by all)"
        )
    });
    let sql = format!(
        "select sum(a.texts) filter (fold = 0)::int, count(*) filter (a.role <> b.role) \
         from {a} a join {b} b using (members, fold)"
    );
    project.query(&json!({"run": runs[0]}), &sql)[0].take()
}

fn check_growth(project: &Project, source: &str, columns: &str, texts: u64) {
    let flags = format!("{columns} --set corpus.path=");
    let whole = split(project, &format!("{flags}{source}"));
    let unstable = split(project, &format!("--set split.stable=false {flags}{source}"));
    for (name, kept) in [
        ("start", "where n > total / 10"),
        ("middle", "where n < total / 2 or n > 0.6 * total"),
        ("scattered", "where hash(n) % 10 > 0 order by hash(n + 1)"),
    ] {
        let rows = format!("select *, row_number() over () as n, count(*) over () as total from '{source}'");
        let copy = format!("copy (select * exclude (n, total) from ({rows}) {kept}) to '{name}.csv'");
        project.python("execute.py", &[&copy]);
        let smaller = split(project, &format!("{flags}{name}.csv"));
        let found = kept_and_moved(project, [&whole, &smaller]);
        assert!(found[0].as_u64().unwrap() > texts * 85 / 100 && found[1] == 0, "{name}: {found}");
    }
    let smaller = split(project, &format!("--set split.stable=false {flags}start.csv"));
    assert!(kept_and_moved(project, [&unstable, &smaller])[1].as_u64().unwrap() > texts / 4);
}

#[test]
fn a_tenth_of_the_rows_more_or_less_moves_no_other_text() {
    let project = Project::shipped();
    check_growth(&project, "data/pairs.csv", "", 1200);
}

#[test]
#[ignore = "needs DUDA_TEST_DATA"]
fn a_tenth_of_feina_more_or_less_moves_no_other_text() {
    let columns = "--set corpus.complex=Segment --set corpus.simple=Proposal";
    check_growth(&Project::shipped(), &test_data("feina/feina.csv"), columns, 10_564);
}

#[test]
fn stable_roles_have_their_shares_keep_groups_whole_and_follow_the_seed() {
    let project = Project::shipped();
    let result = project.run("split");
    let shares = "select list(round(share * 50)::int order by role) from \
                  (select role, count(*) / 6000 as share from folds group by role)";
    assert_eq!(project.query(&result, shares), json!([[[9, 10, 27, 4]]]));
    let leaks = "select count(*) from (select from_roles from (select count(distinct role) as from_roles \
                 from folds join examples using (id) group by fold, \"group\") where from_roles > 1)";
    assert_eq!(project.query(&result, leaks), json!([[0]]));
    let tested = "select count(*), count(distinct id) from folds where role = 'test'";
    assert_eq!(project.query(&result, tested), json!([[1200, 1200]]));
    assert_ne!(
        project.digest(&result, "folds"),
        project.digest(&project.run("split --set split.seed=1"), "folds")
    );
}

#[test]
fn a_class_that_a_role_lacks_is_named_and_an_empty_fold_refused() {
    let project = Project::shipped();
    let rows = String::from_iter((0..400).map(|n| format!("frase {n},{}\n", ["a", "b"][n % 2])));
    project.write("rare.csv", format!("text,label\n{rows}única,rare\n"));
    let flags = "--set corpus.path=rare.csv --set corpus.text=text --set corpus.label=label";
    let manifest = project.read(&format!("{}/manifest.json", split(&project, flags)));
    assert_eq!(manifest.matches("no `test` text of `rare`").count(), 4, "{manifest}");
    assert!(manifest.contains("no `train` text of `rare`, which a model trained on it cannot learn"));
    let few = format!("run {QUICKSTART} split {flags} --set corpus.limit=20 --set split.folds=20");
    assert_refused(&mut project.duda(&few), &["drew no `test` row", "`stable: false`"]);
}

/// Texts with random labels, each beside a twin, and a pipeline whose model learns its training texts by heart.
fn twins(twin: impl Fn(usize, &str) -> [String; 2]) -> Project {
    let project = Project::shipped();
    project.checkpoint("tiny", "plain", 0);
    project.write("tiny/tokenizer_config.json", r#"{"do_lower_case": true}"#);
    let vocabulary = project.read("tiny/vocab.txt");
    let is_word = |word: &&str| word.len() > 3 && word.bytes().all(|byte| byte.is_ascii_lowercase());
    let words = Vec::from_iter(vocabulary.lines().filter(is_word));
    let rows = (0..200).flat_map(|n: usize| {
        let hash = *blake3::hash(&n.to_le_bytes()).as_bytes();
        let text =
            [0, 2, 4, 6].map(|at| words[(256 * hash[at] as usize + hash[at + 1] as usize) % words.len()]);
        twin(n, &text.join(" ")).map(|text| format!("{text},{}\n", hash[8] % 2))
    });
    project.write("twins.csv", format!("text,label\n{}", String::from_iter(rows)));
    project.write(
        "twins.yaml",
        "stages:
  corpus: {path: twins.csv, text: text, label: label}
  model: {kind: checkpoint, name: tiny}
  split: {reads: [corpus], folds: 3, validation: 0, calibration: 0}
  tokenize: {reads: [corpus, model], max_tokens: 6, windows: 1}
  finetune: {reads: [model, tokenize, split], epochs: 15, batch_size: 16, learning_rate: 5.0e-3}
  export: {reads: [model, finetune]}
  infer: {reads: [export, tokenize, split]}",
    );
    project
}

fn accuracy(project: &Project, flags: &str) -> f64 {
    let result = project.json(&format!("run twins.yaml {flags}"));
    project.query(&result, "select avg(correct::int) from predictions")[0][0].as_f64().unwrap()
}

#[test]
fn texts_that_differ_in_case_accents_or_invisible_marks_stay_in_one_fold() {
    let project = twins(|n, text| {
        let twins = [text.to_uppercase(), text.replace('a', "á"), text.replace(' ', "\u{200b} ")];
        [text.into(), twins[n % 3].clone()]
    });
    let audit = project.json("inspect twins.csv --text text --label label");
    assert_eq!((&audit["repeats"], &audit["groups"]), (&json!(200), &json!(200)));
    let apart = "select count(*) from folds a join folds b on a.fold = b.fold and a.id // 2 = b.id // 2 \
                 where a.role <> b.role";
    for stable in [true, false] {
        let result = project.json(&format!("run twins.yaml split --set split.stable={stable}"));
        assert_eq!(project.query(&result, apart), json!([[0]]));
    }
    let (grouped, leaky) = (accuracy(&project, ""), accuracy(&project, "--set split.grouped=false"));
    assert!(grouped < 0.62 && leaky > 0.7, "{grouped} and {leaky}");
}

#[test]
fn a_text_that_is_cut_to_the_tokens_of_a_held_out_one_is_not_trained_on() {
    let project = twins(|_, text| [format!("{text} uno"), format!("{text} dos")]);
    let (grouped, leaky) = (accuracy(&project, ""), accuracy(&project, "--set split.grouped=false"));
    assert!(grouped < 0.62 && leaky > 0.7, "{grouped} and {leaky}");

    let project = twins(|_, text| [1, 2].map(|n| format!("de la que el {n} {text}")));
    assert_refused(&mut project.duda("run twins.yaml"), &["cannot tell", "`tokenize.max_tokens`"]);
}
