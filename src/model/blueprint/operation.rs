//! The operations that every encoder is made of.

/// The result of a step, by the step's place in its list.
pub type Value = usize;

/// An operation on earlier values. Its own value is a matrix of `width` columns.
#[derive(Clone)]
pub struct Step {
    pub operation: Operation,
    pub inputs: Vec<Value>,
    pub rows: Rows,
    pub width: usize,
}

/// What a value has one row for.
#[derive(Clone, Copy, PartialEq)]
pub enum Rows {
    Tokens,
    Texts,
}

#[derive(Clone)]
pub enum Operation {
    /// The sum of each token's rows in the tables.
    Embed(Tables),
    /// The output of the frozen layers, which was computed earlier.
    Frozen,
    /// `x · weightᵀ + bias`. Only the layers' dense steps may be rounded to a lower precision.
    Dense {
        module: Module,
        in_head: bool,
    },
    /// Layer normalisation.
    Norm(Module),
    /// Multi-head attention over queries, keys and values. With a `reach`, a token sees only that many
    /// tokens on either side.
    Attention {
        reach: Option<usize>,
        /// The table that adds to each head's scores, with a row for each [`offset_bucket`].
        offset_bias: Option<&'static str>,
        dropout: DropoutSite,
        /// The layers of the keys and the values, if it applies them itself. Its inputs are then the queries
        /// and what those layers read. Only the CPU asks for this form.
        folded: Option<[Module; 2]>,
    },
    /// Rotary positions: in each head, column `i` of the first half and of the second are turned as a
    /// pair, by the token's position times `frequencies[i]`.
    Rotate {
        frequencies: Vec<f32>,
    },
    Activate(Activation),
    Dropout(DropoutSite),
    Add,
    Multiply,
    /// Each text's first token.
    First,
    /// The mean of each text's tokens.
    Mean,
    /// Each row scaled to a length of 1.
    Unit,
}

/// Added to a squared length, so that a row of zeros stays one.
pub const TINY: f32 = 1e-24;

pub const OFFSET_BUCKETS: usize = 32;
/// Keys at least this far from their query share a bucket.
pub const FARTHEST_OFFSET: usize = 128;

/// T5's buckets, half for the keys before a query and half for those after: one each for the nearest eight, and
/// then ever wider ones.
pub fn offset_bucket(query: usize, key: usize) -> usize {
    // Where each of the wider ones starts: 8 · √2ⁿ, rounded up.
    const STARTS: [usize; 7] = [12, 16, 23, 32, 46, 64, 91];
    let distance = query.abs_diff(key);
    let side = if key > query { OFFSET_BUCKETS / 2 } else { 0 };
    side + distance.min(8) + STARTS.iter().filter(|&&start| distance >= start).count()
}

/// The names of the embedding tables. Positions start at the config's first.
#[derive(Clone)]
pub struct Tables {
    pub words: &'static str,
    pub positions: Option<&'static str>,
    pub token_types: Option<&'static str>,
}

/// The names of a weight and its bias.
#[derive(Clone)]
pub struct Module {
    pub weight: String,
    pub bias: Option<String>,
}

impl Module {
    pub fn parameters(&self) -> impl Iterator<Item = &str> {
        [self.weight.as_str()].into_iter().chain(self.bias.as_deref())
    }
}

#[derive(Clone, Copy)]
pub enum Activation {
    Gelu,
    Relu,
    Tanh,
}

/// Sites of one name share a pool of masks in training, so they must have one width and rate.
#[derive(Clone, Copy)]
pub struct DropoutSite {
    pub name: &'static str,
    pub rate: f64,
}

impl DropoutSite {
    /// The name of the site just before the classifier.
    pub const CLASSIFIER: &str = "classifier";
}

#[derive(Clone)]
pub struct Parameter {
    pub name: String,
    pub shape: Vec<usize>,
    /// Set if a published checkpoint stacks it with others in one tensor.
    pub slice: Option<Slice>,
}

/// One of `count` equal blocks of rows.
#[derive(Clone)]
pub struct Slice {
    pub of: String,
    pub index: usize,
    pub count: usize,
}

impl Operation {
    /// The names of the parameters that it reads.
    pub fn parameters(&self) -> Vec<&str> {
        match self {
            Self::Embed(tables) => {
                [tables.words].into_iter().chain(tables.positions).chain(tables.token_types).collect()
            }
            Self::Dense { module, .. } | Self::Norm(module) => module.parameters().collect(),
            Self::Attention { folded: Some(modules), .. } => {
                modules.iter().flat_map(Module::parameters).collect()
            }
            Self::Attention { offset_bias, .. } => Vec::from_iter(*offset_bias),
            _ => Vec::new(),
        }
    }
}
