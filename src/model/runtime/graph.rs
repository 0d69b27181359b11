//! Runs a graph over the windows of texts. A batch holds windows of one length, so nothing is ever padded.

use anyhow::{Context, Result};

use super::{Feed, RuntimeOptions, Session};
use crate::model::batches::{Budget, token_rows};
use crate::model::checkpoint::Config;
use crate::model::encoder::{Encoder, Pooling};
use crate::model::masks::{Draws, POOL_ROWS};
use crate::model::onnx::foreign::{self, ForeignGraph, GraphOutput};
use crate::model::onnx::{Dropout, EncoderGraph, PASSES_PER_BLOCK, Site, Sites};
use crate::model::{Activations, Classifier, Precision, Window};
use crate::support::error::require;
use crate::support::random::Seed;

/// Texts are sorted by length within blocks of this many, which bounds the results held back.
const SORTED_AT_ONCE: usize = 1024;
/// Tokens in a batch: enough to fill a GPU.
const GPU_TOKENS: usize = 32_768;

/// A loaded graph, and how it is fed.
pub struct LoadedGraph {
    session: Session,
    graph: Graph,
    output: String,
    dropout: Option<Dropout>,
    budget: usize,
}

enum Graph {
    Encoder { sites: Vec<Site>, activations: Option<Activations>, config: Box<Config> },
    Foreign { inputs: Vec<GraphOutput>, dropout_nodes: usize, pooling: Pooling },
}

impl LoadedGraph {
    /// An upper estimate of the bytes that a model takes on a GPU, with its context and libraries.
    pub fn gpu_memory(config: &Config, longest: usize) -> Option<u64> {
        let parameters = Encoder::classifier(config, None, 2).ok()?.size();
        let per_token = 8 * config.width + 3 * config.feed_forward + 4 * config.heads * longest;
        // ONNX Runtime's arena grows by doubling.
        Some((1 << 30) + 2 * 4 * (parameters + GPU_TOKENS * per_token) as u64)
    }

    /// `activations` are those that the graph starts from, if it starts above frozen layers.
    pub fn encoder(
        graph: &EncoderGraph,
        activations: Option<Activations>,
        options: RuntimeOptions,
    ) -> Result<Self> {
        let (encoded, sites) = graph.write()?;
        let options = RuntimeOptions { allows_tf32: graph.rounding.has(Precision::Tf32), ..options };
        Ok(Self {
            session: Session::open(&encoded, &graph.weights.dir, options)?,
            graph: Graph::Encoder { sites, activations, config: graph.config.clone().into() },
            output: graph.output.name().into(),
            dropout: graph.dropout,
            budget: GPU_TOKENS,
        })
    }

    /// A user's graph, run on one text at a time. `pooling` reduces an output that has a vector a token.
    pub fn foreign(
        classifier: &Classifier,
        output: &str,
        pooling: Pooling,
        dropout: Option<Dropout>,
        options: RuntimeOptions,
    ) -> Result<Self> {
        let graph = ForeignGraph::read(&classifier.dir.join(Classifier::GRAPH))?;
        let session = Session::open(&graph.rewrite(output, dropout), &classifier.dir, options)?;
        let graph = Graph::Foreign { dropout_nodes: graph.dropout_nodes(), inputs: graph.inputs, pooling };
        Ok(Self { session, graph, output: foreign::OUTPUT.into(), dropout, budget: 0 })
    }

    /// With dropout, whole blocks of passes are run, and those past `passes` are dropped.
    pub fn each(
        &mut self,
        texts: &[Window],
        passes: usize,
        take: &mut dyn FnMut(&Window, &[f32]) -> Result<()>,
    ) -> Result<()> {
        let blocks = if self.dropout.is_some() { passes.div_ceil(PASSES_PER_BLOCK) } else { 1 };
        // Where texts run one at a time anyway, handing them on in turn shows progress.
        for part in texts.chunks(if self.budget == 0 { 1 } else { SORTED_AT_ONCE }) {
            // An item is one block of one text's passes.
            let lengths: Vec<usize> =
                part.iter().flat_map(|text| vec![text.tokens.len() * self.copies(); blocks]).collect();
            let mut outputs = vec![Vec::new(); part.len()];
            let mut budget = Budget { tokens: self.budget, pads: false };
            budget.run(&lengths, |items| {
                let batch: Vec<_> = items.iter().map(|item| (&part[item / blocks], item % blocks)).collect();
                let values = self.run(&batch)?;
                for (item, values) in items.iter().zip(values.chunks(values.len() / items.len())) {
                    outputs[item / blocks].extend(values);
                }
                Ok(())
            })?;
            self.budget = budget.tokens;
            let passes_run = if self.dropout.is_some() { blocks * PASSES_PER_BLOCK } else { passes };
            for (text, output) in part.iter().zip(outputs) {
                take(text, &output[..output.len() / passes_run * passes])?;
            }
        }
        Ok(())
    }

    /// How many times each text is fed in one batch.
    fn copies(&self) -> usize {
        if self.dropout.is_some_and(|dropout| dropout.sites == Sites::All) { PASSES_PER_BLOCK } else { 1 }
    }

    /// Runs texts of one length, each with the number of its block of passes.
    fn run(&mut self, items: &[(&Window, usize)]) -> Result<Vec<f32>> {
        let mut seeds: Vec<Seed> = Vec::new();
        for (dropout, (text, block)) in self.dropout.iter().cycle().zip(items) {
            let first = block * PASSES_PER_BLOCK;
            seeds.extend((first..first + PASSES_PER_BLOCK).map(|pass| dropout.seed_of(text.tokens, pass)));
        }
        let batch: Vec<&Window> = items.iter().map(|&(text, _)| text).collect();
        let length = batch[0].tokens.len();
        let copies = self.copies();

        let values = match &self.graph {
            Graph::Encoder { sites, activations, config } => {
                let mut feeds = match activations {
                    Some(activations) => {
                        let values = activations.gather(batch.iter().map(|&&window| window), config.width)?;
                        vec![("activations", vec![batch.len(), length, config.width], Feed::Floats(values))]
                    }
                    None => token_feeds(config, &batch, copies)?,
                };
                let mut draws = Draws::new(seeds);
                for site in sites {
                    let rows = draws.next(POOL_ROWS, |_| site.heads * if site.cls_only { 1 } else { length });
                    feeds.push((&site.input, vec![rows.len()], Feed::Ints(rows)));
                }
                self.session.run(feeds, &self.output)?.1
            }
            Graph::Foreign { inputs, dropout_nodes, pooling } => {
                let offsets = seeds
                    .iter()
                    .map(|&seed| Some(Draws::new([seed]).next(foreign::POOL_SIZE, |_| *dropout_nodes)));
                let mut values = Vec::new();
                for offsets in offsets.chain(self.dropout.is_none().then_some(None)) {
                    let mut feeds = foreign_feeds(inputs, batch[0])?;
                    feeds.extend(
                        offsets.map(|offsets| (foreign::OFFSETS, vec![offsets.len()], Feed::Ints(offsets))),
                    );
                    let (shape, output) =
                        self.session.run(feeds, &self.output).context("the imported graph failed")?;
                    values.extend(pool(&shape, output, length, *pooling));
                }
                values
            }
        };
        batch[0].check_output(&values)?;
        Ok(values)
    }
}

/// The ids and any token types of windows of one length, each fed `copies` times.
fn token_feeds(
    config: &Config,
    batch: &[&Window],
    copies: usize,
) -> Result<Vec<(&'static str, Vec<usize>, Feed)>> {
    let windows = Vec::from_iter(batch.iter().flat_map(|&&window| std::iter::repeat_n(window, copies)));
    let [ids, types] = token_rows(&windows, config, |token| token as usize)?;
    let feed = |name, rows: Vec<usize>| {
        let values = rows.into_iter().map(|row| row as i64).collect();
        (name, vec![windows.len(), batch[0].tokens.len()], Feed::Ints(values))
    };
    let mut feeds = vec![feed("input_ids", ids)];
    feeds.extend(config.reads_token_types().then(|| feed("token_type_ids", types)));
    Ok(feeds)
}

/// A graph exported for a fixed length gets a padded text.
fn foreign_feeds<'a>(inputs: &'a [GraphOutput], text: &Window) -> Result<Vec<(&'a str, Vec<usize>, Feed)>> {
    let feed = |input: &'a GraphOutput| {
        let length = input.shape.get(1).copied().flatten().unwrap_or(text.tokens.len());
        text.check(usize::MAX, length)?;
        require!(
            length == text.tokens.len() || inputs.iter().any(|input| input.name == "attention_mask"),
            "the imported graph takes exactly {length} tokens and no `attention_mask`; export it with a dynamic length"
        );
        let value = |(&token, kind): (&u32, u32)| match input.name.as_str() {
            "input_ids" => token as i32,
            "attention_mask" => 1,
            _ => kind as i32,
        };
        let values = text.tokens.iter().zip(text.types()).map(value).chain(std::iter::repeat(0)).take(length);
        let feed = if input.is_int32 {
            Feed::SmallInts(values.collect())
        } else {
            Feed::Ints(values.map(i64::from).collect())
        };
        Ok((input.name.as_str(), vec![1, length], feed))
    };
    inputs.iter().map(feed).collect()
}

fn pool(shape: &[usize], values: Vec<f32>, length: usize, pooling: Pooling) -> Vec<f32> {
    let &[_, _, width] = shape else { return values };
    let tokens = if pooling == Pooling::Mean { length } else { 1 };
    (0..width)
        .map(|column| values.iter().skip(column).step_by(width).take(tokens).sum::<f32>() / tokens as f32)
        .collect()
}
