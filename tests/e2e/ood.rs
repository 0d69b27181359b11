//! Texts from other domains.

use serde_json::json;

use crate::project::{EVERY_METHOD, Project, QUICKSTART, assert_refused};

#[test]
fn every_score_is_judged_on_every_corpus_without_training_again() {
    let project = Project::tiny();
    let plain = project.run("");
    let known = project.query(&plain, "select text from examples where id = 0")[0][0].take();
    let lines = (0..20).map(|n| format!("\"Llueve\", dijo; hay {n} nubes.\r\n"));
    project.write(
        "data/lines.txt",
        format!("\u{feff}{}\r\n{}", String::from_iter(lines), known.as_str().unwrap()),
    );
    project.write("table.csv", format!("n,frase\n1,Hola\n2,{}\n3,Hola\n", "muy ".repeat(200)));
    let stage = "stages:\n  ood:\n    reads: [corpus, model, tokenize, freeze]\n    \
                 corpora: {lines: {path: ../data/lines.txt}, table: {path: nowhere.csv, text: frase}}";
    project.edit(QUICKSTART, "stages:", stage);

    let run = format!("run {QUICKSTART} --out out --set ood.corpora.table.path=table.csv");
    assert_refused(
        &mut project.duda(&format!("{run} --set ood.corpora.table.text=x")),
        &["corpora.table", "`frase`"],
    );
    let without = format!("{run} --set evaluate.reads=[infer]");
    assert_refused(&mut project.duda(&without), &["add their `ood` stage to `reads`"]);
    let result = project.json(&run);
    let query = |sql: &str| project.query(&result, sql);

    assert_eq!(query("select count(*) from tasks where stage = 'finetune' and not cached"), json!([[0]]));
    let texts = "select corpus, count(*), count(label) from examples group by 1 order by 1";
    assert_eq!(query(texts), json!([["corpus", 120, 120], ["lines", 20, 0], ["table", 2, 0]]));
    let judged = "select string_agg(distinct method, ' ' order by method) from metrics \
                  where metric = 'ood_fpr95' and corpus = 'lines' and value is not null and method != 'length'";
    assert_eq!(query(judged), json!([[EVERY_METHOD]]));
    let auroc = "with s as (from scores join examples using (id) where method = 'knn' and fold = 1) \
                 select avg((sign(o.score - t.score) + 1) / 2) from s o, s t where o.corpus = 'lines' and t.role = 'test'";
    let reported = "select value from metrics where metric = 'ood_auroc' and fold = 1";
    let gap = format!("select abs(({auroc}) - ({reported} and method = 'knn' and corpus = 'lines')) < 1e-12");
    assert_eq!(query(&gap), json!([[true]]));
    assert_eq!(query(&format!("{reported} and config = 'longer' and corpus = 'table'")), json!([[0.5]]));
    let in_domain =
        "(from metrics where corpus is null and metric = 'auroc' and method in ('softmax', 'mcd'))";
    assert_eq!(project.digest(&result, in_domain), project.digest(&plain, in_domain));
    assert!(project.read("out/latest/report.html").contains("Telling lines from the test texts"));

    // Without the frozen activations, every layer runs, and gives the same.
    let whole = project.json(&format!("{run} infer --set ood.reads=[corpus,model,tokenize]"));
    let gap = format!(
        "select max(abs(a.probs[1] - b.probs[1])) < 1e-5, count(*) from predictions a join '{}/tables/predictions/*.parquet' b \
         using (id, fold, member) where a.role = 'ood'",
        whole["run"].as_str().unwrap()
    );
    assert_eq!(query(&gap), json!([[true, 22 * 9]]));
}
