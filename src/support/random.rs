//! Random streams named after what they draw, so that no result depends on the order of work.

use rand::SeedableRng;

/// Every stage's seed, unless the pipeline gives another.
pub const SEED: u64 = 42;

/// The generator behind every draw. Its algorithm is fixed, unlike `StdRng`'s.
pub type Rng = rand::rngs::Xoshiro256PlusPlus;

/// A point in a tree of seeds: `Seed::new(42).at("fold", 3).named("order").rng()`.
#[derive(Clone, Copy, Debug)]
pub struct Seed([u8; 32]);

impl Seed {
    pub fn new(seed: u64) -> Self {
        Self(*blake3::hash(&seed.to_le_bytes()).as_bytes())
    }

    /// The branch for a purpose, or for a piece of content such as a text.
    pub fn named(self, name: impl AsRef<[u8]>) -> Self {
        Self(*blake3::keyed_hash(&self.0, name.as_ref()).as_bytes())
    }

    /// The branch for one fold, member, epoch or pass.
    pub fn at(self, name: &str, index: usize) -> Self {
        self.named(name).named((index as u64).to_le_bytes())
    }

    pub fn rng(self) -> Rng {
        Rng::from_seed(self.0)
    }
}
