//! Holds the source to the layout that docs/reference/architecture.md describes.

use std::path::{Path, PathBuf};

use regex::Regex;

/// From the top down. A folder may import only those after it.
const FOLDERS: [&str; 14] = [
    "cli",
    "api",
    "stages",
    "deploy",
    "report",
    "lexical",
    "chat",
    "gpu",
    "engine",
    "input",
    "artifacts",
    "model",
    "maths",
    "support",
];

/// The modules of `stages` that hold several stages.
const STAGE_GROUPS: [&str; 1] = ["lexical"];

struct SourceFile {
    /// Such as `stages`, `score`, `mcd`.
    module: Vec<String>,
    /// Without its comments and its tests.
    code: String,
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

fn sources() -> Vec<SourceFile> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let read = |path: PathBuf| {
        let name = path.strip_prefix(&root).unwrap().to_str().unwrap().strip_suffix(".rs")?;
        let module = name.trim_end_matches("/mod").split('/').map(String::from).collect();
        let text = std::fs::read_to_string(&path).unwrap();
        let lines = text.lines().take_while(|line| *line != "mod tests {");
        let code = lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n");
        (!["lib", "main"].contains(&name)).then_some(SourceFile { module, code })
    };
    files_under(&root).into_iter().filter_map(read).collect()
}

impl SourceFile {
    /// Every path that it names through `crate` or `super`, from the crate's root.
    fn imports(&self) -> Vec<Vec<String>> {
        let pattern = Regex::new(r"\b((?:crate|super)(?:::\w+)*)(?:::\{([^}]*)\})?").unwrap();
        let mut paths = Vec::new();
        for found in pattern.captures_iter(&self.code).filter(|found| found[0].contains("::")) {
            for leaf in found.get(2).map_or("", |leaves| leaves.as_str()).split(',') {
                let mut path = self.module.clone();
                for segment in found[1].split("::").chain(leaf.trim().split("::")) {
                    match segment {
                        "crate" => path.clear(),
                        "super" => drop(path.pop()),
                        "" | "self" => {}
                        name => path.push(name.into()),
                    }
                }
                paths.push(path);
            }
        }
        paths
    }
}

fn floor(path: &[String]) -> usize {
    FOLDERS.iter().position(|folder| *folder == path[0]).unwrap_or_else(|| panic!("{path:?} is on no floor"))
}

/// The stage that a path lies in, if any.
fn stage(path: &[String]) -> Option<&[String]> {
    let is_grouped = STAGE_GROUPS.contains(&path.get(1)?.as_str());
    (path[0] == "stages" && path[1] != "shared").then(|| path.get(..2 + usize::from(is_grouped)))?
}

fn faults(file: &SourceFile) -> Vec<String> {
    let is_registry = file.module[0] == "stages"
        && stage(&file.module).is_none()
        && file.module.get(1).is_none_or(|name| name != "shared");
    let fault = |import: Vec<String>| {
        let cause = if floor(&import) < floor(&file.module) {
            "points up"
        } else if file.module[0] == "engine" && import[0] == "model" {
            "tells the engine of models"
        } else if file.module[0] == "stages"
            && !is_registry
            && stage(&import).is_some_and(|other| Some(other) != stage(&file.module))
        {
            "is another stage"
        } else {
            return None;
        };
        Some(format!("{}: {} {cause}", file.module.join("/"), import.join("::")))
    };
    file.imports().into_iter().filter_map(fault).collect()
}

#[test]
fn imports_point_down_and_no_stage_imports_another() {
    let files = sources();
    assert!(files.len() > 100);
    assert_eq!(files.iter().flat_map(faults).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn each_kind_of_wrong_import_is_seen() {
    for (module, code, expected) in [
        ("maths/stats", "use crate::engine::Task;", 1),
        ("engine/store", "let _ = crate::model::Text::new();", 1),
        ("stages/infer", "use super::{shared, split, tokenize};", 2),
        ("stages/score/mcd", "use super::Method; use super::super::split::Split;", 1),
        ("stages/lexical/fuse", "use super::items::Items;", 1),
        ("stages/shared/inference", "use crate::stages::split::Split;", 1),
    ] {
        let file = SourceFile { module: module.split('/').map(String::from).collect(), code: code.into() };
        assert_eq!(faults(&file).len(), expected, "{module}: {code}");
    }
}

#[test]
fn each_heavy_library_is_known_to_one_folder() {
    let files = sources();
    for (library, home) in
        [("ort", "model/runtime"), (r"burn_\w+", "model/training"), ("polars", "engine/query")]
    {
        let pattern = Regex::new(&format!(r"\b{library}::")).unwrap();
        let users = files.iter().filter(|file| pattern.is_match(&file.code));
        let users: Vec<String> = users.map(|file| file.module.join("/")).collect();
        assert!(!users.is_empty() && users.iter().all(|user| user.starts_with(home)), "{library}: {users:?}");
    }
}
