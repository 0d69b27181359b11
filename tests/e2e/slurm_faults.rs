//! What a busy cluster does, played by stand-ins for Slurm's commands. A job runs inside `sbatch`.

use assert_cmd::Command;

use crate::project::{Project, QUICKSTART, assert_refused};
use crate::workstation::stderr;

/// Logs the call, and leaves the job's name, script, binary and folder in `$name`, `$1`, `$2` and `$3`.
const PARSE: &str = r#"echo "$*" >>sbatch.log
while [ $# -gt 3 ]; do case $1 in --job-name=*) name=${1#*=};; esac; shift; done"#;

/// `sbatch` goes on with this script. `squeue` prints the file `queue`.
fn cluster(project: &Project, sbatch: &str, args: &str) -> Command {
    project.script("sbatch", &format!("{PARSE}\n{sbatch}"));
    project.script("squeue", "cat queue");
    project.script("scancel", r#"echo "$*" >>scancel.log"#);
    project.write("queue", "");
    project.write("sbatch.log", "");
    let mut command = project.duda(&format!("run {QUICKSTART} --executor slurm --out out {args}"));
    command.env("PATH", project.search_path());
    command
}

fn submissions(project: &Project) -> usize {
    project.read("sbatch.log").lines().count()
}

#[test]
fn a_stage_that_asks_for_a_gpu_gets_one_or_is_refused() {
    let project = Project::tiny();
    project.run("finetune");
    let mut run = cluster(&project, "echo no; exit 1", "finetune --set finetune.slurm.gpus=a100:1");
    run.env("DUDA_CUDA_PATH", project.path("toolkit"));
    if cfg!(feature = "cuda") {
        run.assert().code(1);
        assert!(project.read("sbatch.log").contains("--gres=gpu:a100:1"));
        let mut any_type = cluster(&project, "echo no; exit 1", "finetune --set finetune.slurm.gpus=1");
        any_type.env("DUDA_CUDA_PATH", project.path("toolkit")).assert().code(1);
        assert!(project.read("sbatch.log").contains("--gres=gpu:1"));
    } else {
        assert_refused(&mut run, &["asks Slurm for a GPU", "FEATURES=cuda"]);
    }
    assert_refused(
        &mut cluster(&project, "exit 1", "--set finetune.slurm.gpus=a100"),
        &["`slurm.gpus`", "a100:1"],
    );
}

#[test]
fn a_failed_jobs_error_is_awaited_and_bad_input_is_not_retried() {
    let project = Project::tiny();
    let late = r#"sh "$@"; mv "$3/result.json" late.json; echo "1|FAILED|NonZeroExitCode|$name" >queue; echo 1
(sleep 8; mv late.json "$3/result.json") >/dev/null 2>&1 &"#;
    project.write("tiny/model.safetensors", "damaged");
    assert_refused(&mut cluster(&project, late, "model"), &["model.safetensors", "(Slurm job 1)"]);
    assert_eq!(submissions(&project), 1);
}

#[test]
fn a_job_that_can_never_start_is_cancelled_on_its_own_cluster() {
    let project = Project::shipped();
    let mut run =
        cluster(&project, r#"echo "1|PENDING|PartitionTimeLimit|$name" >queue; echo '1;far'"#, "corpus");
    project.script("squeue", r#"case "$*" in *--clusters=far*) echo 'CLUSTER: far'; cat queue;; esac"#);
    assert_refused(run.env("SBATCH_CLUSTERS", "far"), &["(PartitionTimeLimit)", "`slurm.time`"]);
    assert_eq!(submissions(&project), 1);
    assert!(project.read("scancel.log").starts_with("--clusters=far"));
}

#[test]
fn time_outs_and_a_submit_limit_are_waited_out_and_no_job_runs_twice() {
    let project = Project::shipped();
    let busy = r#"if mkdir limited 2>/dev/null; then echo 'error: QOSMaxSubmitJobPerUserLimit' >&2; exit 1; fi
sh "$@"; echo "1|COMPLETED|None|$name" >queue; echo 'Socket timed out on send/recv operation' >&2; exit 1"#;
    let mut run = cluster(&project, busy, "corpus");
    project.script(
        "squeue",
        "if mkdir asked 2>/dev/null; then echo 'Socket timed out' >&2; exit 1; fi; cat queue",
    );
    assert!(stderr(&mut run).contains("waiting for Slurm"));
    assert_eq!(submissions(&project), 2);
}
