//! Predictions, samples and latents that pandas wrote.

use serde_json::{Value, json};

use crate::project::{EVERY_METHOD, OWN_TABLES, Project, assert_refused};

#[test]
fn every_way_of_saving_gives_the_same_report_with_no_runtime() {
    let project = Project::shipped();
    let run = |form: Value| {
        let mut command = project.duda(&project.own_tables(json!({"form": form})));
        let done = command.arg("--json").env("ORT_DYLIB_PATH", "/nowhere").assert().success();
        serde_json::from_slice::<Value>(&done.get_output().stdout).unwrap()
    };
    let parquet = run(Value::Null);
    assert_eq!(project.methods(&parquet), EVERY_METHOD.replace(" deb", ""));
    let right = "select count(*), count(*) filter (correct = ((probs[2] > 0.5) = (label = 'sí'))) \
                 from predictions join examples using (id) where role = 'test' and source_id like 't%'";
    assert_eq!(project.query(&parquet, right), json!([[300, 300]]));
    // Shuffled rows are summed in another order.
    let figures = "(select * replace (round(value, 8) as value) from metrics)";
    let metrics = project.digest(&parquet, figures);
    let report = project.read("out/latest/report.html");
    assert!(report.contains("in the order no, sí") && report.contains("renumbered from 0"));
    for form in ["numpy", "lists", "excel"] {
        assert_eq!(project.digest(&run(form.into()), figures), metrics, "{form}");
    }
}

#[test]
fn one_small_table_is_enough() {
    let project = Project::shipped();
    let row =
        |n: usize| format!("{},{},{},0.{},0.{}\n", n / 3, ["b", "a"][n / 3 % 2], n % 3, 1 + n % 7, 9 - n % 7);
    let rows = |counter: &str| {
        format!("id,label,{counter},probs_b,probs_a\n{}", String::from_iter((0..60).map(row)))
    };
    project.write("members.csv", rows("member"));
    let members = project.json(&format!("{OWN_TABLES} --set corpus.predictions=members.csv"));
    assert_eq!(project.methods(&members), "deb softmax");
    assert_eq!(
        project.query(&members, "select predicted from predictions where id = 0 and member = 0"),
        json!([["a"]])
    );
    project.write("passes.csv", rows("pass"));
    let passes = project.json(&format!("{OWN_TABLES} --set corpus.samples=passes.csv"));
    assert_eq!(project.methods(&passes), "mcd softmax");
    assert!(project.read("out/latest/report.html").contains("there is no table of `latents`"));
}

#[test]
fn a_faulty_table_is_refused_with_the_file_row_and_cause() {
    let project = Project::shipped();
    for (file, edit, phrases) in [
        (
            "predictions",
            "table = table.rename(columns={'probs': 'prob'})",
            ["no column is named `probs`", "`prob`"],
        ),
        ("predictions", "table = table.drop(columns='label')", ["no column is named `label`", "`role`"]),
        ("predictions", "table.at[4, 'probs'] = np.array([0.7, 0.7])", ["row 5", "sums to 1.4"]),
        ("predictions", "table.at[4, 'probs'] = np.array([1.5, -0.5])", ["row 5", "negative"]),
        ("predictions", "table = pd.concat([table, table[2:3]])", ["row 601", "repeated from row 3"]),
        ("predictions", "table.at[4, 'role'] = 'tset'", ["row 5", "`tset`"]),
        ("samples", "table = table.drop(index=7)", ["lacks `pass` 1", "row "]),
        ("latents", "table.at[6, 'latent'] = np.ones(3, np.float32)", ["row 7", "has 3 numbers"]),
        ("latents", "table.at[6, 'latent'] = np.full(20, np.nan, np.float32)", ["row 7", "NaN"]),
        ("latents", "table = pd.concat([table, table[:1]])", ["row 901", "repeated from row 1"]),
        ("latents", "table = table.drop(index=4)", ["`t4`", "has no latent"]),
        ("latents", "table.at[0, 'label'] = None", ["row 1", "no `label`"]),
    ] {
        let mut command = project.duda(&project.own_tables(json!({"break": file, "with": edit})));
        assert_refused(&mut command, &[&format!("{file}.parquet"), phrases[0], phrases[1]]);
    }
    std::fs::File::create(project.path("big.csv")).unwrap().set_len(129 << 20).unwrap();
    let big = format!("{OWN_TABLES} --set corpus.predictions=big.csv");
    assert_refused(&mut project.duda(&big), &["big.csv", "128 MB", "Parquet"]);
}

#[test]
fn a_singular_covariance_or_a_fold_without_errors_is_a_null_with_its_reason() {
    let project = Project::shipped();
    let constant = "table['latent'] = [np.append(latent, np.float32(1)) for latent in table.latent]";
    let command = project.own_tables(json!({"break": "latents", "with": constant}));
    let result = project.json(&format!("{command} --set mahalanobis.shrinkage=[0]"));
    let nulls = "select count(*), count(value), bool_and(reason like '%singular%') from metrics \
                 where method = 'mahalanobis' and metric = 'auroc'";
    assert_eq!(project.query(&result, nulls), json!([[3, 0, true]]));

    let right = "table['probs'] = [p if f == 1 else np.sort(p)[::-1 if l == 'no' else 1] \
                 for p, f, l in zip(table.probs, table.fold, table.label)]";
    let result = project.json(&project.own_tables(json!({"break": "predictions", "with": right})));
    let reasons = "select value is null, reason from metrics where method = 'knn' and metric = 'auroc' and fold >= 0 order by fold";
    assert_eq!(project.query(&result, reasons), json!([[false, null], [true, "no prediction is wrong"]]));
}

#[test]
fn conformal_sets_cover_their_target_and_scaling_helps() {
    let project = Project::shipped();
    let sharper = "table['probs'] = [p**3 / (p**3).sum() for p in table.probs]";
    let command = project.own_tables(json!({"texts": 3000, "break": "predictions", "with": sharper}));
    let result = project.json(&format!("{command} calibrate"));
    let value = |sql: &str| project.query(&result, sql)[0][0].as_f64().unwrap();
    let covered =
        value("select avg(in_set[label_index + 1]::int) from prediction_sets join examples using (id)");
    assert!((covered - 0.9).abs() < 0.02, "{covered}");
    assert_eq!(covered, value("select value from metrics where metric = 'coverage' and fold is null"));
    let before = value(
        "select avg(-ln(probs[label_index + 1])) from predictions join examples using (id) where role = 'test'",
    );
    assert!(value("select value from metrics where metric = 'nll' and fold is null") < 0.8 * before);
}

#[test]
fn other_columns_are_kept_unless_they_vary_within_a_text_and_shadow_none_of_dudas() {
    let project = Project::shipped();
    let row = |n: usize| format!("{},{},a,0.6,0.4,{},{n},shop{}\n", n / 2, n % 2, n < 40, n / 40);
    let header = "id,member,label,probs_a,probs_b,correct,confidence,channel";
    project.write("rows.csv", format!("{header}\n{}", String::from_iter((0..80).map(row))));
    let result = project.json(&format!("{OWN_TABLES} --set corpus.predictions=rows.csv"));
    let kept = "select channel, source_correct, count(*) from predictions join examples using (id) \
                where correct and member = 0 group by all order by 1";
    assert_eq!(project.query(&result, kept), json!([["shop0", "true", 20], ["shop1", "false", 20]]));
    assert_eq!(project.query(&result, r#"select distinct "column" from slices"#), json!([["channel"]]));
    assert!(project.read("out/latest/report.html").contains("100: `confidence`"));
}
