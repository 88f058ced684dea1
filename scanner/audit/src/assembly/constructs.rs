//! What an assembly says of the code behind it: constructs, where they were created, and the library's version.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use super::{Assembly, Stack};
use crate::document::{Document, Object, Span, Text};
use crate::{limits, paths};

static LIBRARY: LazyLock<Regex> = LazyLock::new(|| {
    let in_tree = r#""fqn":\s*"(?:aws-cdk-lib|@aws-cdk/core)\.\w+",\s*"version""#;
    Regex::new(&format!(r#"(?:{in_tree}|"@aws-cdk/(?:core|cdk)"):\s*"([0-9][0-9A-Za-z.+-]{{0,40}})""#))
        .expect("a valid pattern")
});

/// One stack's construct metadata.
#[derive(Default)]
pub struct Constructs {
    /// The paths of the constructs with each logical id. A nested stack may use one again.
    by_logical_id: HashMap<String, Vec<String>>,
    /// Each construct's creation stack, innermost frame first.
    frames: HashMap<String, Vec<String>>,
}

#[derive(Deserialize)]
pub struct Entry {
    #[serde(rename = "type")]
    pub kind: Option<Text>,
    pub data: Option<Span>,
    trace: Option<Span>,
}

impl Stack {
    /// Each metadata entry, after its document and its construct's path, from the parts that may match `clue`.
    pub fn entries(&self, clue: Option<&Regex>) -> Vec<(&Document, String, Entry)> {
        let mut all = Vec::new();
        for site in self.metadata.iter().filter(|site| clue.is_none_or(|it| site.document.may_match(site.span, it))) {
            for (path, entries) in site.document.parse_part::<Object<Vec<Entry>>>(site.span).unwrap_or_default() {
                all.extend(
                    entries.into_iter().map(|it| (&*site.document, path.trim_start_matches('/').to_owned(), it)),
                );
            }
        }
        all
    }

    pub fn constructs(&self) -> Constructs {
        let mut known = Constructs::default();
        for (document, path, entry) in self.entries(None) {
            let trace = match entry.kind.as_deref() {
                Some("aws:cdk:logicalId") => {
                    let id = entry.data.and_then(|it| document.parse_part(it).ok());
                    known.by_logical_id.entry(id.unwrap_or_default()).or_default().push(path.clone());
                    entry.trace
                }
                Some("aws:cdk:creationStack") => entry.data,
                _ => None,
            };
            known.frames.extend(trace.and_then(|it| Some((path, document.parse_part(it).ok()?))));
        }
        known
    }
}

impl Constructs {
    pub fn path_of(&self, logical_id: &str) -> Option<String> {
        self.by_logical_id.get(logical_id).filter(|it| it.len() == 1)?.first().cloned()
    }

    pub fn frames_of(&self, path: &str) -> Vec<String> {
        self.frames.get(path).cloned().unwrap_or_default()
    }
}

impl Assembly {
    /// The version of `aws-cdk-lib`, or of `@aws-cdk/core` before it, and the file that says so.
    pub fn cdk_version(&self) -> Option<(String, PathBuf)> {
        let version_in = |file: &Path| {
            let resolved = paths::resolve(&self.root, file.to_str()?, &self.root);
            let read =
                resolved.is_inside.then(|| Document::read(&resolved.real, String::new(), limits::MANIFEST_BYTES))?;
            Some((LIBRARY.captures(read.ok()?.json())?[1].to_owned(), resolved.real))
        };
        self.tree_file.as_deref().and_then(version_in).or_else(|| version_in(Path::new("manifest.json")))
    }
}
