// cargo run --release --example judge -- out/quickstart/latest/bundle

use duda::{Bundle, Decision};

pub fn judge(folder: &str) -> anyhow::Result<String> {
    let texts = ["El perro come.", "La amortización anticipada devengará la comisión estipulada."];
    let mut lines = String::new();
    for (text, judgement) in texts.iter().zip(Bundle::open(folder)?.judge(&texts)?) {
        let sureness = if judgement.decision == Decision::Review { "unsure" } else { "sure" };
        lines += &format!("{} ({:.3}, {sureness}): {text}\n", judgement.label, judgement.probability);
    }
    Ok(lines)
}

fn main() -> anyhow::Result<()> {
    print!("{}", judge(&std::env::args().nth(1).unwrap_or("bundle".into()))?);
    Ok(())
}
