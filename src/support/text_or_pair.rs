//! What a classifier reads as one example: a text, or a pair of texts such as a premise and a hypothesis.

/// Stands between the sides in an [`identity`](TextOrPair::identity). Cleaning leaves no line break in a text.
const BETWEEN_SIDES: &str = "\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextOrPair<'a> {
    pub first: &'a str,
    /// None for a single text.
    pub second: Option<&'a str>,
}

impl<'a> TextOrPair<'a> {
    pub fn new(first: &'a str, second: &'a Option<String>) -> Self {
        Self { first, second: second.as_deref() }
    }

    /// The text, or the pair's two in order.
    pub fn sides(self) -> impl Iterator<Item = &'a str> + Clone {
        [self.first].into_iter().chain(self.second)
    }

    /// Each side in another form.
    pub fn map(self, change: impl Fn(&str) -> String) -> (String, Option<String>) {
        (change(self.first), self.second.map(change))
    }

    /// What names an example across files and runs: a single text itself, or a pair's two in order. Stable folds and
    /// the keys of review sheets are hashes of it, so it must never change.
    pub fn identity(self) -> String {
        self.identity_by(str::to_owned)
    }

    /// The identity of the sides in another form, which must have no line break either.
    pub fn identity_by(self, form: impl Fn(&str) -> String) -> String {
        Vec::from_iter(self.sides().map(form)).join(BETWEEN_SIDES)
    }

    /// On one line for a reader, with each side as `quote` gives it.
    pub fn shown_by(self, quote: impl Fn(&str) -> String) -> String {
        Vec::from_iter(self.sides().map(quote)).join(" ‖ ")
    }
}

impl<'a> From<&'a str> for TextOrPair<'a> {
    fn from(first: &'a str) -> Self {
        Self { first, second: None }
    }
}
