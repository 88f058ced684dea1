//! An earlier report, whose findings are not new.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;

use crate::findings::fingerprint;
use crate::report::Finding;

pub struct Baseline {
    by_repo: HashMap<String, HashSet<String>>,
}

#[derive(Deserialize)]
struct Saved {
    assemblies: Vec<Row>,
    findings: Vec<Row>,
}

#[derive(Deserialize)]
struct Row {
    repo: String,
    fingerprint: Option<String>,
}

impl Baseline {
    pub fn parse(json: &str) -> serde_json::Result<Self> {
        let (saved, mut by_repo) = (serde_json::from_str::<Saved>(json)?, HashMap::<String, HashSet<String>>::new());
        for row in saved.assemblies.into_iter().chain(saved.findings) {
            by_repo.entry(row.repo).or_default().extend(row.fingerprint);
        }
        Ok(Self { by_repo })
    }

    /// `finding` must still have its plain fingerprint. `is_alone` says that its repository is the only one checked.
    pub(crate) fn has(&self, finding: &Finding, is_alone: bool) -> bool {
        // The base branch is usually checked out under another name, so a baseline of one repository is this one's.
        let only = self.by_repo.iter().next().filter(|_| is_alone && self.by_repo.len() == 1);
        self.by_repo.get_key_value(&finding.repo).or(only).is_some_and(|(repo, known)| {
            known.contains(&finding.fingerprint) || known.contains(&fingerprint(&[&finding.fingerprint, repo]))
        })
    }
}
