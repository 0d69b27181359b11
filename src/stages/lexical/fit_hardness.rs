//! The `fit_hardness` stage.

use std::path::PathBuf;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::engine::{Port, Setup, Stage, Task};
use crate::input::table::Format;
use crate::lexical::Frequencies;
use crate::lexical::hardness::{Hardness, Marked, Measures, read_marked};
use crate::support::error::require;
use crate::support::files;

/// Fits the model by which `duda simplify` finds hard words, and writes it to `hard-words.yaml`. A note gives its
/// macro F1.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FitHardness {
    /// Words that readers marked as hard or not, in the layout of CWI 2018.
    train: PathBuf,
    /// More of them, which only score the model.
    #[serde(default)]
    test: Option<PathBuf>,
    /// As in the `corpus` stage.
    #[serde(default)]
    encoding: Option<String>,
}

impl FitHardness {
    /// The training words, and any test words.
    fn read(&self) -> Result<(Vec<Marked>, Option<Vec<Marked>>)> {
        let format = Format { encoding: self.encoding.clone(), ..Format::default() };
        let test = self.test.as_ref().map(|path| read_marked(path, &format)).transpose()?;
        Ok((read_marked(&self.train, &format)?, test))
    }
}

impl Stage for FitHardness {
    const KIND: &str = "fit_hardness";
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &[];

    fn ports(&self) -> Vec<Port> {
        vec![Port::one::<Frequencies>()]
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        setup.file("train", &mut self.train)?;
        if let Some(test) = &mut self.test {
            setup.file("test", test)?;
        }
        let (train, test) = self.read()?;
        require!(
            test != Some(train),
            "`test` has the words of `train`, so its score would flatter the model. Give others"
        );
        Ok(())
    }

    fn run(&self, task: &Task) -> Result<()> {
        let frequencies = task.one::<Frequencies>()?;
        require!(
            !frequencies.is_empty(),
            "there is no frequency list to fit on. Set `path` in the `words` stage"
        );
        let measures = Measures::new(&frequencies);
        let (train, test) = self.read()?;
        let model = Hardness::fit(&train, &measures);
        for (part, words) in [("training", train)].into_iter().chain(test.map(|words| ("test", words))) {
            let figure = model.macro_f1(&words, &measures);
            task.note(format!(
                "Macro F1 on the {} single lower-case {part} words is {figure:.4}.",
                words.len()
            ));
        }
        files::write(&task.dir.join("publish/hard-words.yaml"), serde_yaml::to_string(&model)?)
    }
}
