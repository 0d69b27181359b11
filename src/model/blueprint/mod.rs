//! What a family describes its encoder with. Each method adds a step, and gives the step's value.

mod operation;

use indexmap::IndexMap;

pub use self::operation::{
    Activation, DropoutSite, FARTHEST_OFFSET, Module, OFFSET_BUCKETS, Operation, Parameter, Rows, Slice,
    Step, TINY, Tables, Value, offset_bucket,
};
use super::architecture::Config;

/// The final dense layer has this name in every family.
pub const CLASSIFIER: &str = "classifier";
pub const CLASSIFIER_WEIGHT: &str = "classifier.weight";
pub const CLASSIFIER_BIAS: &str = "classifier.bias";

pub struct Blueprint<'a> {
    config: &'a Config,
    pub(super) steps: Vec<Step>,
    /// In the order in which they were declared, which is the order that training lays them out in.
    pub(super) parameters: IndexMap<String, Parameter>,
    /// The embeddings, and then each layer's output.
    pub(super) layers: Vec<Value>,
}

/// The values that a family names, above its layers.
pub struct Heads {
    /// The last layer's output, after any final norm.
    pub last: Value,
    /// The vector of each text that the classifier reads.
    pub pooled: Value,
    /// The vector of each token that the decoder of masked words reads.
    pub masked: Value,
}

#[derive(Clone, Copy)]
pub struct Bias(pub bool);

impl<'a> Blueprint<'a> {
    pub(super) fn new(config: &'a Config) -> Self {
        Self { config, steps: Vec::new(), parameters: IndexMap::new(), layers: Vec::new() }
    }

    /// Marks `x` as the output of the embeddings, or of the next layer.
    pub fn end_layer(&mut self, x: Value) {
        self.layers.push(x);
    }

    pub fn embed(&mut self, tables: Tables) -> Value {
        let Config { vocabulary, positions, token_types, width, .. } = *self.config;
        let sizes = [
            (Some(tables.words), vocabulary),
            (tables.positions, positions),
            (tables.token_types, token_types),
        ];
        for (name, rows) in sizes.into_iter().filter_map(|(name, rows)| Some((name?, rows))) {
            self.declare(name.into(), vec![rows, width], None);
        }
        self.push(Step { operation: Operation::Embed(tables), inputs: Vec::new(), rows: Rows::Tokens, width })
    }

    pub fn dense(&mut self, name: &str, x: Value, outputs: usize, bias: Bias) -> Value {
        let module = self.module(name, &[outputs, self.steps[x].width], bias, None);
        self.apply_dense(module, x, outputs)
    }

    /// `N` dense layers, which a published checkpoint stacks in the one module `name`.
    pub fn stacked<const N: usize>(
        &mut self,
        name: &str,
        x: Value,
        outputs: usize,
        bias: Bias,
    ) -> [Value; N] {
        std::array::from_fn(|index| {
            let module = self.module(name, &[outputs, self.steps[x].width], bias, Some((index, N)));
            self.apply_dense(module, x, outputs)
        })
    }

    /// The queries, keys and values of `x`, from dense layers of these names.
    pub fn project(&mut self, names: [String; 3], x: Value) -> [Value; 3] {
        let width = self.config.width;
        let [query, key, value] = names.map(|name| self.module(&name, &[width, width], Bias(true), None));
        // The backward pass adds their gradients last step first. Another order would round differently,
        // and so change the models that a pipeline trains.
        let values = self.apply_dense(value, x, width);
        let keys = self.apply_dense(key, x, width);
        let queries = self.apply_dense(query, x, width);
        [queries, keys, values]
    }

    pub fn norm(&mut self, name: &str, x: Value, bias: Bias) -> Value {
        let module = self.module(name, &[self.steps[x].width], bias, None);
        self.apply(Operation::Norm(module), &[x])
    }

    /// `projected` are the queries, keys and values. The weights are dropped at the config's rate.
    pub fn attention(
        &mut self,
        projected: [Value; 3],
        reach: Option<usize>,
        offset_bias: Option<&'static str>,
    ) -> Value {
        if let Some(name) = offset_bias {
            self.declare(name.into(), vec![OFFSET_BUCKETS, self.config.heads], None);
        }
        let dropout = DropoutSite { name: "attention", rate: self.config.attention_dropout };
        self.apply(Operation::Attention { reach, offset_bias, dropout, folded: None }, &projected)
    }

    /// Rotary positions, whose frequencies are `base^(−2i / head width)`.
    pub fn rotate(&mut self, x: Value, base: f64) -> Value {
        let pairs = self.config.head_width() / 2;
        let frequency = |pair: usize| (base as f32).powf(pair as f32 / pairs as f32).recip();
        self.apply(Operation::Rotate { frequencies: (0..pairs).map(frequency).collect() }, &[x])
    }

    pub fn activate(&mut self, x: Value, activation: Activation) -> Value {
        self.apply(Operation::Activate(activation), &[x])
    }

    pub fn dropout(&mut self, x: Value, name: &'static str, rate: f64) -> Value {
        self.apply(Operation::Dropout(DropoutSite { name, rate }), &[x])
    }

    pub fn add(&mut self, x: Value, y: Value) -> Value {
        self.apply(Operation::Add, &[x, y])
    }

    pub fn multiply(&mut self, x: Value, y: Value) -> Value {
        self.apply(Operation::Multiply, &[x, y])
    }

    pub fn first(&mut self, x: Value) -> Value {
        self.push(Step { rows: Rows::Texts, ..self.step(Operation::First, &[x]) })
    }

    pub fn mean(&mut self, x: Value) -> Value {
        self.push(Step { rows: Rows::Texts, ..self.step(Operation::Mean, &[x]) })
    }

    pub fn unit(&mut self, x: Value) -> Value {
        self.apply(Operation::Unit, &[x])
    }

    fn apply_dense(&mut self, module: Module, x: Value, outputs: usize) -> Value {
        let in_head = self.layers.len() > self.config.layers;
        self.push(Step { width: outputs, ..self.step(Operation::Dense { module, in_head }, &[x]) })
    }

    fn apply(&mut self, operation: Operation, inputs: &[Value]) -> Value {
        self.push(self.step(operation, inputs))
    }

    /// A step whose value has the shape of its first input.
    fn step(&self, operation: Operation, inputs: &[Value]) -> Step {
        let Step { rows, width, .. } = self.steps[inputs[0]];
        Step { operation, inputs: inputs.into(), rows, width }
    }

    fn push(&mut self, step: Step) -> Value {
        self.steps.push(step);
        self.steps.len() - 1
    }

    /// `block` is the module's index in a stack, and the stack's size.
    fn module(&mut self, name: &str, shape: &[usize], bias: Bias, block: Option<(usize, usize)>) -> Module {
        let mut declare = |part: &str, shape: &[usize]| {
            let whole = format!("{name}.{part}");
            let Some((index, count)) = block else { return self.declare(whole, shape.into(), None) };
            self.declare(
                format!("{name}.{index}.{part}"),
                shape.into(),
                Some(Slice { of: whole, index, count }),
            )
        };
        let weight = declare("weight", shape);
        Module { weight, bias: bias.0.then(|| declare("bias", &shape[..1])) }
    }

    fn declare(&mut self, name: String, shape: Vec<usize>, slice: Option<Slice>) -> String {
        self.parameters.insert(name.clone(), Parameter { name: name.clone(), shape, slice });
        name
    }
}
