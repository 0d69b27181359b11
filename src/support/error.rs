//! The distinctions among errors that decide the exit code.

use std::fmt;

/// A fault in what the user gave. The binary exits with code 2 for it, and 1 for other errors.
#[derive(Debug)]
pub struct BadInput(pub String);

impl fmt::Display for BadInput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for BadInput {}

/// A run that stopped with nothing at fault.
#[derive(Debug)]
pub enum Stop {
    /// What each tripped gate found.
    Gate(Vec<String>),
    Interrupted,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Gate(faults) => {
                write!(f, "a gate tripped, so `latest` has not moved: {}", faults.join("; "))
            }
            Self::Interrupted => f.write_str("interrupted. Finished tasks are kept for the next run"),
        }
    }
}

impl std::error::Error for Stop {}

pub fn exit_code(error: &anyhow::Error) -> u8 {
    match error.downcast_ref() {
        Some(Stop::Gate(_)) => 3,
        Some(Stop::Interrupted) => 130,
        None => 1 + u8::from(is_bad_input(error)),
    }
}

/// An error as the Python package takes it.
pub fn as_json(error: &anyhow::Error) -> serde_json::Value {
    serde_json::json!({"error": format!("{error:#}"), "code": exit_code(error)})
}

/// Builds an [`anyhow::Error`] that holds a [`BadInput`], from `format!` arguments.
macro_rules! bad_input {
    ($($arg:tt)*) => { anyhow::Error::new($crate::support::error::BadInput(format!($($arg)*))) };
}
pub(crate) use bad_input;

/// Returns a [`BadInput`] error unless the condition holds.
macro_rules! require {
    ($condition:expr, $($arg:tt)*) => {{
        let holds: bool = $condition;
        if !holds {
            return Err($crate::support::error::bad_input!($($arg)*));
        }
    }};
}
pub(crate) use require;

/// Whether the user's input is the cause, under any amount of added context.
pub fn is_bad_input(error: &anyhow::Error) -> bool {
    error.downcast_ref::<BadInput>().is_some()
}

/// The remedy for an unknown name: the nearest known one, if any is near, and then all of them.
pub fn suggest<S: AsRef<str>>(unknown: &str, known: impl IntoIterator<Item = S>) -> String {
    let known: Vec<String> = known.into_iter().map(|s| s.as_ref().to_owned()).collect();
    if known.is_empty() {
        return "there are none".into();
    }
    let all = format!("`{}`", known.join("`, `"));
    let likeness = |name: &str| strsim::jaro_winkler(&unknown.to_lowercase(), &name.to_lowercase());
    let nearest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    match nearest.filter(|name| likeness(name) > 0.7) {
        Some(name) => format!("did you mean `{name}`? There are: {all}"),
        None => format!("there are: {all}"),
    }
}

/// The first few names for a message, and how many more there are.
pub fn some_of(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 5;
    // In Markdown, a backtick of the name's own would let the rest of it out of its quotes.
    let shown: Vec<String> = names.iter().take(SHOWN).map(|name| name.as_ref().replace('`', "'")).collect();
    match names.len() - shown.len() {
        0 => format!("`{}`", shown.join("`, `")),
        more => format!("`{}` and {more} more", shown.join("`, `")),
    }
}

/// Neither ONNX Runtime nor burn has an error code for it. These are the words of ONNX Runtime's
/// arena, of CUDA, of cuBLAS and of burn's allocator.
pub fn is_out_of_memory(message: &str) -> bool {
    let phrases = [
        "Failed to allocate memory",
        "out of memory",
        "ALLOC_FAILED",
        "can't allocate buffer",
        "BufferTooBig",
    ];
    phrases.iter().any(|phrase| message.contains(phrase))
}

/// Fails a test unless the result is bad input, with each phrase in its message.
#[cfg(test)]
#[track_caller]
pub fn assert_refused(result: anyhow::Result<impl fmt::Debug>, phrases: &[&str]) {
    let error = result.unwrap_err();
    assert!(is_bad_input(&error), "not bad input: {error:#}");
    for phrase in phrases {
        assert!(error.to_string().contains(phrase), "`{phrase}` is not in: {error}");
    }
}
