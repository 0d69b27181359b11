//! Labelled texts as people have them: several files, an official split, odd labels and many classes.

use serde_json::{Value, json};

use crate::project::{OWN_TABLES, Project, assert_refused};

const SPLIT: &str = "stages:
  corpus: {text: text, label: label}
  split: {reads: [corpus]}
";
const ROLES: &str = "select role, count(*) from folds group by 1 order by 1";

/// Rows of three classes, which the first word gives away.
pub fn rows(numbers: std::ops::Range<usize>) -> String {
    let row =
        |n: usize| format!("{} cuenta {n},{}\n", ["el", "no", "que"][n % 3], ["card", "loan", "fees"][n % 3]);
    numbers.map(row).collect()
}

fn notes(project: &Project, result: &Value) -> String {
    let manifest = project.read(&format!("{}/manifest.json", result["run"].as_str().unwrap()));
    serde_json::from_str::<Value>(&manifest).unwrap()["notes"].to_string()
}

fn with_files() -> Project {
    let project = Project::empty();
    project.write("p.yaml", SPLIT);
    project.write("train.csv", format!("text,label\n{}", rows(0..200)));
    // Another order of columns, two texts of the training file, and a class that it lacks.
    let swapped = rows(198..230)
        .lines()
        .map(|row| row.split_once(',').unwrap())
        .map(|(text, label)| format!("x;{label};{text}\n"))
        .collect::<String>();
    project.write("test.csv", format!("note;Label;text\n{swapped}x;tax;otra cosa\n"));
    project
}

#[test]
fn an_official_split_keeps_its_test_rows_and_reports_what_flatters_or_defeats_the_model() {
    let project = with_files();
    let run = "run p.yaml --set corpus.path.train=train.csv --set corpus.path.test=test.csv";
    let result = project.json(&format!("{run} --set split.calibration=0.2 --set split.stable=false"));
    let expected = json!([["calibration", 40], ["test", 33], ["train", 140], ["validation", 20]]);
    assert_eq!(project.query(&result, ROLES), expected);
    let by_file = "select from_file, count(*), count(note) from examples join folds using (id) where role = 'test' group by 1";
    assert_eq!(project.query(&result, by_file), json!([["test.csv", 33, 33]]));
    let notes = notes(&project, &result);
    assert!(notes.contains("2 of 33 test texts also stand"), "{notes}");
    assert!(notes.contains("1 of 33 test texts are of a class that no training row has: `tax`"), "{notes}");

    let listed = project.json("run p.yaml --set corpus.path=[train.csv,test.csv]");
    assert_eq!(
        project.query(&listed, "select count(distinct fold), count(distinct id) from folds"),
        json!([[10, 233]])
    );
    project.write("none.csv", "text,label\n");
    for (args, phrase) in [
        ("run p.yaml --set corpus.path=[train.csv,none.csv]", "none.csv: no example is left"),
        ("run p.yaml --set corpus.path.train=train.csv", "has no `test` file"),
        ("run p.yaml --set corpus.path=[train.csv,./train.csv]", "twice"),
        (&format!("{run} --set corpus.path.dev=p.yaml"), "no role `dev`"),
        (&format!("{run} --set split.role_column=note"), "already gives each file a role"),
    ] {
        assert_refused(&mut project.duda(args), &[phrase]);
    }
}

#[test]
fn a_role_column_gives_up_training_rows_to_calibration_and_to_a_share_that_is_asked_for() {
    let project = with_files();
    let with_role = |rows: String, role: &str| rows.replace('\n', &format!(",{role}\n"));
    project.write(
        "c.csv",
        format!("text,label,part\n{}{}", with_role(rows(0..100), "train"), with_role(rows(100..120), "test")),
    );
    let run = "run p.yaml --set corpus.path=c.csv --set split.role_column=part --set split.stable=false";
    assert_eq!(
        project.query(&project.json(run), ROLES),
        json!([["calibration", 10], ["test", 20], ["train", 90]])
    );
    let drawn = project.json(&format!("{run} --set split.validation=0.1 --set split.calibration=0.1"));
    assert_eq!(
        project.query(&drawn, ROLES),
        json!([["calibration", 10], ["test", 20], ["train", 80], ["validation", 10]])
    );
}

#[test]
fn minus_one_is_questioned_until_the_pipeline_says_what_it_means() {
    let project = with_files();
    project.write("c.csv", "text,label\na,0\nb,1\nc,-1.0\nd,-1\n");
    let run = |args: &str| {
        let result = project.json(&format!("run p.yaml corpus --set corpus.path=c.csv {args}"));
        let classes = project.query(&result, "select count(distinct label) from examples")[0][0].clone();
        (classes, notes(&project, &result).contains("2 rows have the label -1"))
    };
    assert_eq!(run(""), (json!(3), true));
    assert_eq!(run("--set corpus.unlabelled=[-1]"), (json!(2), false));
    assert_eq!(run("--set corpus.unlabelled=[]"), (json!(3), false));
}

#[test]
fn own_labels_that_count_from_one_need_their_classes_listed() {
    let project = Project::shipped();
    let row =
        |id: usize| format!("{id},{},\"{}\"\n", id % 2 + 1, ["[0.8, 0.1, 0.1]", "[0.1, 0.8, 0.1]"][id % 2]);
    project.write("p.csv", format!("id,label,probs\n{}", String::from_iter((0..12).map(row))));
    let run = format!(
        "{OWN_TABLES} --set corpus.predictions=p.csv --set corpus.samples=null --set corpus.latents=null"
    );
    assert_refused(&mut project.duda(&run), &["count from 1", "`classes`"]);
    let result = project.json(&format!("{run} --set corpus.classes=['1','2','3']"));
    assert_eq!(project.query(&result, "select avg(correct::int) from predictions"), json!([[1.0]]));
}

#[test]
fn init_writes_a_pipeline_whose_bundle_judges_lines_in_the_users_classes() {
    let project = Project::tiny();
    project.write("intents.csv", format!("la frase,intent: id\n{}{}", rows(0..600), "muy raro,rare\n"));
    let init = || {
        let mut command = project.duda("init . --from intents.csv --model tiny");
        command.args(["--text", "la frase", "--label", "intent: id"]);
        command
    };
    init().assert().success().stdout("Next: duda run ./pipelines/my-intents.yaml\n");
    assert_refused(&mut init(), &["my-intents.yaml is there already"]);
    assert!(project.read("pipelines/my-intents.yaml").contains("class_weights: balanced"));
    project.json("run pipelines/my-intents.yaml --out out --set race.class_weights=balanced --set race.candidates=[probe]");
    let card = project.read("out/latest/bundle/README.md");
    assert!(card.contains("one of 4 classes (`card`, `fees`, `loan`, `rare`)"), "{card}");
    assert!(!card.contains("simplify") && card.contains("This is a final model"), "{card}");

    project.write("queries.txt", format!("el cuenta 7\r\n\r\n  no cuenta 8\r\n{}", "que ".repeat(5000)));
    let predict = |args: &str| {
        let done =
            project.duda(&format!("predict queries.txt --model out/latest/bundle {args}")).assert().success();
        String::from_utf8(done.get_output().stdout.clone()).unwrap()
    };
    let lines = predict("--lines --top 2 --format jsonl");
    let rows: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let places: Vec<Value> =
        rows.iter().map(|row| json!([row["line"], row["start"], row["label"]])).collect();
    assert_eq!(places[..2], [json!([1, 0, "card"]), json!([3, 17, "loan"])]);
    assert_eq!((rows.len(), &rows[2]["reason"]), (3, &json!("too_long")));
    for row in &rows {
        assert_eq!(row["reason"].is_null(), row["decision"] != "review");
    }
    // Where the model is unsure, the class weights can favour another class than the likeliest.
    for row in &rows[..2] {
        assert_eq!((&row["top_1"], &row["top_1_probability"]), (&row["label"], &row["probability"]));
        assert!(row["top_2_probability"].as_f64() < row["probability"].as_f64());
    }
    assert!(predict("--lines --top 1 --format csv").starts_with(
        "line,start,end,text,label,probability,uncertainty,out_of_domain,too_long,decision,reason,top_1,top_1_probability"
    ));
    predict("--lines --top 2 --output judged.parquet");
    assert!(!predict("--lines").contains("keep"));
}

#[test]
fn balanced_weights_find_a_rare_class_that_plain_training_gives_up() {
    let project = Project::tiny();
    // Every rare text has the word, but so do three times as many common ones.
    let row = |n: usize| {
        format!(
            "{} cuenta {n},{}\n",
            if n.is_multiple_of(5) { "no" } else { "el" },
            if n.is_multiple_of(20) { "rare" } else { "common" }
        )
    };
    project.write("c.csv", format!("text,label\n{}", String::from_iter((0..1000).map(row))));
    let result = project.run(
        "infer --set corpus.path=c.csv --set corpus.text=text --set corpus.label=label --set corpus.limit=null \
         --set split.matrix.fold=[0] --set finetune.matrix.member=1 --set finetune.learning_rate=0.003 \
         --set finetune.matrix.class_weights=[none,balanced]",
    );
    let recall =
        "select class_weights, avg(correct::int) from predictions where true_index = 1 group by 1 order by 1";
    assert_eq!(project.query(&result, recall), json!([["balanced", 1.0], ["none", 0.0]]));
}
