//! The real CUDA training code, with its kernels run on the CPU by the stand-in driver.

use serde_json::Value;

use crate::project::{QUICKSTART, assert_refused};
use crate::workstation::Workstation;

/// All layers of two members, for two epochs of two steps.
const PIPELINE: &str = "stages:
  corpus: {path: data/pairs.csv, limit: 6}
  model: {kind: checkpoint, name: ./tiny}
  split: {reads: [corpus], folds: 2, validation: 0.3}
  tokenize: {reads: [corpus, model]}
  finetune: {reads: [model, tokenize, split], matrix: {fold: [0], member: 2}, epochs: 2, batch_size: 2, learning_rate: 1.0e-3}
";

#[test]
#[ignore = "compiles several hundred kernels"]
fn training_on_cuda_follows_the_cpu_repeats_and_updates_in_two_launches() {
    let workstation = Workstation::new();
    let project = &workstation.project;
    project.write("train.yaml", PIPELINE);
    let run = |name: &str, args: &str| {
        let mut command = workstation.duda(&format!("run train.yaml --json --jobs 2 --out {name} {args}"));
        let done = command.env("STAND_IN_LOG", project.path(&format!("{name}.log"))).assert().success();
        let result: Value = serde_json::from_slice(&done.get_output().stdout).unwrap();
        let losses = project.query(&result, "select train_loss from training order by member, epoch");
        let losses: Vec<[f64; 1]> = serde_json::from_value(losses).unwrap();
        (losses.concat(), String::from_utf8(done.get_output().stderr.clone()).unwrap())
    };
    let (expected, _) = run("cpu", "--device cpu");
    let mut seen = Vec::new();
    for (precision, tolerance) in [("f32", 1e-5), ("tf32", 1e-3), ("bf16", 1e-2)] {
        let (losses, said) = run(precision, &format!("--device cuda --set finetune.precision={precision}"));
        assert_eq!(said.contains(&format!("computed in {precision} (cuda)")), precision != "f32", "{said}");
        assert!(
            losses.iter().zip(&expected).all(|(a, b)| (a - b).abs() < tolerance),
            "{losses:?} {expected:?}"
        );
        assert!(!seen.contains(&losses));
        seen.push(losses);
    }

    let (again, said) = run("again", "--set finetune.precision=tf32");
    assert_eq!(again, seen[1]);
    let events: Vec<&str> = said.lines().filter(|line| line.contains(" finetune[")).collect();
    assert!(
        events[..2].iter().all(|line| line.starts_with("start") && line.ends_with("on GPU GPU-aaa")),
        "{said}"
    );
    assert!(!project.read("again.log").contains("compile"));

    // With one task at a time, the launches of a step stand together in the log.
    let mut alone = workstation.duda("run train.yaml --jobs 1 --out alone");
    alone.env("STAND_IN_LOG", project.path("alone.log")).assert().success();
    let log = project.read("alone.log");
    let launches: Vec<&str> = log.lines().collect();
    let updates: Vec<&[&str]> = launches.windows(2).filter(|pair| pair[1].contains("adamw")).collect();
    assert!(updates.len() > 4 && updates.iter().all(|pair| pair[0].contains("squares")));
    assert!(!log.contains("shared_sum"), "burn's sum of a whole tensor uses atomics");

    let mixed = workstation.duda(&format!("run {QUICKSTART} infer --dry-run")).assert().success();
    let said = String::from_utf8_lossy(&mixed.get_output().stderr);
    assert!(said.starts_with("inference will run on the CPU: ONNX Runtime cannot use CUDA"), "{said}");

    let mut old_card = workstation.duda("run train.yaml --set finetune.precision=bf16");
    assert_refused(old_card.env("STAND_IN_CAPABILITY", "75"), &["compute capability 8.0"]);
}

#[test]
#[ignore = "compiles a hundred kernels"]
fn by_default_training_on_cuda_takes_tf32_once_it_has_checked_it() {
    let workstation = Workstation::new();
    let project = &workstation.project;
    project.checkpoint("wide", "wide", 0);
    let words = ["de", "la", "que", "el", "en", "y", "los"];
    let texts = words
        .iter()
        .flat_map(|a| words.iter().zip(0..4).map(move |(b, n)| format!("{a} {b},class{}\n", n % 2)));
    project.write("short.csv", format!("text,label\n{}", String::from_iter(texts)));
    project.write(
        "train.yaml",
        "stages:
  corpus: {path: short.csv, text: text, label: label}
  model: {kind: checkpoint, name: ./wide}
  split: {folds: 2, validation: 0.2, calibration: 0}
  tokenize: {}
  freeze: {top_layers: 1}
  finetune: {matrix: {fold: [0]}, epochs: 8, batch_size: 16, patience: 1, learning_rate: 0}
",
    );
    let done = workstation.duda("run train.yaml").assert().success();
    let said = String::from_utf8_lossy(&done.get_output().stderr);
    assert!(said.contains("matrix products were computed in tf32 (cuda), which stayed close"), "{said}");
}

#[test]
#[ignore = "compiles a hundred kernels"]
fn modernberts_operations_on_cuda_follow_the_cpu() {
    let workstation = Workstation::new();
    let project = &workstation.project;
    project.python("families.py", &["tiny", "modern", "modernbert"]);
    project.write("train.yaml", PIPELINE.replace("./tiny", "./modern").replace("member: 2", "member: 1"));
    let [expected, found] = ["cpu", "cuda"].map(|device| {
        let run = format!("run train.yaml --json --device {device} --set finetune.precision=f32");
        let result: Value =
            serde_json::from_slice(&workstation.duda(&run).assert().success().get_output().stdout).unwrap();
        assert_eq!(project.query(&result, "select device from tasks where stage = 'finetune'")[0][0], device);
        let losses =
            project.query(&result, "select train_loss, validation_loss from training order by epoch");
        serde_json::from_value::<Vec<[f64; 2]>>(losses).unwrap().concat()
    });
    assert!(
        found.len() == 4 && found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-4),
        "{found:?} {expected:?}"
    );
}
