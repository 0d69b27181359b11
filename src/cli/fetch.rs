//! `duda fetch`.

use anyhow::Result;

use super::print;
use crate::engine::Executor;
use crate::launch::Order;
use crate::stages::DOWNLOADING_KINDS;

pub fn run(order: Order) -> Result<()> {
    // Checking the whole pipeline gets the runtime and the files named by URL.
    let whole = order.prepare(false)?;
    let stages = whole.plan.stages.iter().filter(|stage| DOWNLOADING_KINDS.contains(&stage.kind.name));
    let stages: Vec<String> = stages.map(|stage| stage.name.clone()).collect();
    if !stages.is_empty() {
        let models = Order {
            stages,
            executor: Executor::Local,
            device: crate::engine::DeviceChoice::Cpu,
            ..whole.order
        }
        .prepare(false)?;
        models.check(&models.execute(&models.store.root().join("logs"))?)?;
    }
    print(format!(
        "{} can now run with no network, with the store {}",
        whole.document.name,
        whole.store.root().display()
    ))
}
