//! Which of an imported model's outputs stands for each class of the corpus.

use anyhow::Result;

use crate::engine::Task;
use crate::input::text::loose;
use crate::stages::shared::{Label, spelled};
use crate::support::error::{bad_input, require, some_of};

/// `given` is the `labels` setting, and `published` the model's `id2label`.
pub fn outputs(
    task: &Task,
    classes: &[String],
    given: Option<&[Label]>,
    published: &[String],
) -> Result<Vec<usize>> {
    let place = |names: &[String]| {
        let names: Vec<String> = names.iter().map(|name| loose(name)).collect();
        let find = |class: &String| {
            let class = loose(class);
            names.iter().position(|name| *name == class)
        };
        classes.iter().map(find).collect::<Vec<_>>()
    };
    let whole = |names: &[String]| {
        place(names).into_iter().collect::<Option<Vec<_>>>().filter(|_| names.len() == classes.len())
    };
    let listed = some_of(classes);
    if let Some(labels) = given {
        let names: Vec<String> = labels.iter().map(spelled).collect();
        return whole(&names)
            .ok_or_else(|| bad_input!("`labels` must list each of the corpus's classes once: {listed}"));
    }
    if let Some(outputs) = whole(published) {
        return Ok(outputs);
    }
    let is_in_order = |(class, output): (usize, &Option<usize>)| output.is_none_or(|output| output == class);
    require!(
        place(published).iter().enumerate().all(is_in_order),
        "the model's outputs are {}, which match only some of the corpus's classes, {listed}. List the \
         corpus's class for each output with `labels`",
        some_of(published)
    );
    let has_names = published.iter().any(|name| !name.starts_with("LABEL_"));
    let own = if has_names { format!(" ({})", some_of(published)) } else { String::new() };
    task.note(format!(
        "The imported model's outputs{own} are taken to be {listed}, in that order. Set `labels` if they are not."
    ));
    Ok((0..classes.len()).collect())
}
