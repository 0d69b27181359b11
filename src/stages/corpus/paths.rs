//! The forms that the `corpus` stage's `path` takes.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::Role;
use crate::input::corpus::CorpusFile;
use crate::support::error::{bad_input, require, suggest};

const ROLES: [Role; 4] = [Role::Train, Role::Validation, Role::Calibration, Role::Test];

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "give a file, a list of files, or a map from roles such as `train` to files")]
pub enum CorpusPaths {
    Files(Files),
    ByRole(BTreeMap<String, Files>),
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Files {
    One(PathBuf),
    Several(Vec<PathBuf>),
}

impl Files {
    fn paths(&self) -> &[PathBuf] {
        match self {
            Self::One(path) => std::slice::from_ref(path),
            Self::Several(paths) => paths,
        }
    }
}

impl CorpusPaths {
    /// In the order of the list, or of the roles.
    pub fn files(&self) -> Result<Vec<CorpusFile>> {
        let listed = |files: &Files, role| {
            require!(!files.paths().is_empty(), "`path` has an empty list. Name a file in it");
            Ok(files.paths().iter().map(|path| CorpusFile { path: path.clone(), role }).collect::<Vec<_>>())
        };
        let by_role = match self {
            Self::Files(files) => return listed(files, None),
            Self::ByRole(by_role) => by_role,
        };
        let names = ROLES.map(Role::name);
        if let Some(unknown) = by_role.keys().find(|key| !names.contains(&key.as_str())) {
            return Err(bad_input!("`path`: there is no role `{unknown}`; {}", suggest(unknown, names)));
        }
        require!(
            by_role.contains_key(Role::Test.name()),
            "`path` has no `test` file. Add one, or give a list of files, which `split` deals into folds"
        );
        let given = ROLES.into_iter().filter_map(|role| Some(listed(by_role.get(role.name())?, Some(role))));
        Ok(given.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    pub fn each_mut(&mut self) -> Vec<&mut PathBuf> {
        let groups: Vec<&mut Files> = match self {
            Self::Files(files) => vec![files],
            Self::ByRole(by_role) => by_role.values_mut().collect(),
        };
        let paths = groups.into_iter().flat_map(|files| match files {
            Files::One(path) => std::slice::from_mut(path),
            Files::Several(paths) => paths,
        });
        paths.collect()
    }
}
