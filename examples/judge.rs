// cargo run --release --example judge -- out/quickstart/latest/bundle

use duda::{Bundle, Decision};

fn main() -> anyhow::Result<()> {
    let folder = std::env::args().nth(1).unwrap_or("bundle".into());
    let texts = ["El perro come.", "La amortización anticipada devengará la comisión estipulada."];
    for (text, judgement) in texts.iter().zip(Bundle::open(folder)?.judge(&texts)?) {
        let note = if judgement.decision == Decision::Review { "unsure" } else { "sure" };
        println!("{} {:.3} {note}: {text}", judgement.label, judgement.probability);
    }
    Ok(())
}
