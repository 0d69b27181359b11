//! What the test texts show of one score against another.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Conclusion {
    Better,
    Worse,
    /// There are enough errors to test, and they show no difference.
    NotShown,
    TooFewErrors,
}

impl Conclusion {
    pub fn name(self) -> &'static str {
        match self {
            Self::Better => "better",
            Self::Worse => "worse",
            Self::NotShown => "not_shown",
            Self::TooFewErrors => "too_few_errors",
        }
    }

    pub fn parse(name: &str) -> Option<Self> {
        [Self::Better, Self::Worse, Self::NotShown, Self::TooFewErrors]
            .into_iter()
            .find(|own| own.name() == name)
    }
}
