//! The part that a text plays in a fold.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What an example is used for within one fold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Train,
    Validation,
    Calibration,
    Test,
    /// From another corpus. No split gives this role.
    Ood,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Role::Train => "train",
            Role::Validation => "validation",
            Role::Calibration => "calibration",
            Role::Test => "test",
            Role::Ood => "ood",
        }
    }

    pub fn parse(name: &str) -> Option<Role> {
        [Role::Train, Role::Validation, Role::Calibration, Role::Test, Role::Ood]
            .into_iter()
            .find(|r| r.name() == name)
    }
}
