//! A stage's `precision`: the device that it needs, what `auto` may try there, and what the report says of it.

use anyhow::Result;

use crate::engine::{DeviceChoice, Placement, RunContext, Setup, Task};
use crate::gpu;
use crate::model::{Choice, Precision, Settled};
use crate::support::device::{Device, Work};
use crate::support::error::require;

/// Where work in this precision runs. For `auto`, it puts the candidates in the key.
pub fn place(setup: &mut Setup, work: Work, precision: Precision) -> Result<Placement> {
    let RunContext { hardware, dry_run, .. } = &mut *setup.context;
    let name = precision.name();
    let is_training = work == Work::Training;
    require!(
        !(is_training && precision == Precision::F16),
        "`precision: f16` cannot train. Use `auto` or `bf16`"
    );
    if precision == Precision::Int8 || (precision == Precision::Bf16 && !is_training) {
        require!(
            hardware.choice != DeviceChoice::Cuda,
            "`precision: {name}` runs only on the CPU. Use `auto` or `f32`, or --device auto"
        );
        return Ok(Placement::default());
    }
    let mut placement = gpu::place(hardware, work, *dry_run)?;
    let is_on_cpu = placement.device() == Device::Cpu;
    if is_on_cpu && matches!(precision, Precision::F16 | Precision::Tf32) {
        return Err(gpu::needed_for(&format!("precision: {name}"), hardware, work, "`auto` or `f32`"));
    }
    // No card is known on a CPU or a cluster.
    let knows_cards = !placement.cards.is_empty();
    placement.cards.retain(|_, card| precision.runs_on(*card));
    require!(
        !knows_cards || !placement.cards.is_empty(),
        "`precision: {name}` needs a GPU of compute capability 8.0 or more. Use `auto` or `f32`"
    );
    setup.environment.precisions = (precision == Precision::Auto).then(|| match is_on_cpu {
        true => Precision::faster_on_cpu(),
        false => Precision::faster_on_gpus(&Vec::from_iter(placement.cards.values().copied()), work),
    });
    Ok(placement)
}

pub fn choice<'a>(task: &Task<'a>, precision: Precision) -> Choice<'a> {
    match precision {
        Precision::Auto => Choice::Checked(task.environment().precisions.as_deref().unwrap_or_default()),
        given => Choice::Given(given),
    }
}

/// Tells the user of anything but plain f32. `what` starts a sentence, as `The latents were computed` does.
pub fn note(task: &Task, what: &str, asked: Precision, Settled { precision, refused, .. }: &Settled) {
    let taken = format!("{what} in {} ({})", precision.name(), task.device.name());
    let refused = Vec::from_iter(refused.iter().map(|precision| precision.name())).join(" and ");
    task.note(match (asked, *precision == Precision::F32, refused.is_empty()) {
        (_, true, true) => return,
        (Precision::Auto, false, true) => format!("{taken}, which stayed close to f32 on a sample of the texts."),
        (Precision::Auto, _, false) => format!("{taken}, since {refused} strayed from f32 on a sample of the texts."),
        _ => format!(
            "{taken}, as asked and with no check. A figure can then differ from f32's by more than 0.01: a matrix axis \
             of precisions shows by how much."
        ),
    });
}
