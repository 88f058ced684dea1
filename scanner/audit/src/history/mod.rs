//! What one scan cannot know by itself. A fresh synthesis has no leftovers, so the scan before it has to supply them.

mod carry;
mod removals;

use std::collections::HashMap;

pub use removals::Memory;

use crate::RepoAudit;
use crate::report::{Origin, Report, Source, Status};

/// The step from one scan of a repository to the next.
pub struct Step<'a> {
    /// The rows of the scan before. Resources, imports and findings are needed only if `RepoAudit::has_gaps`.
    pub previous: Report,
    pub previous_commit: Option<&'a str>,
    /// For a synthesized assembly, the last commit at which it was whole.
    pub last_whole: HashMap<String, String>,
    pub commit: Option<&'a str>,
    /// The directory of every app that the repository holds now.
    pub apps: &'a [String],
}

impl RepoAudit {
    pub fn has_gaps(&self) -> bool {
        !self.blind_spots.is_empty() || self.report.assemblies.iter().any(|it| it.status != Status::Ok)
    }

    /// Keeps what could not be synthesized this time, and adds what is no longer built as stale.
    pub fn continue_from(&mut self, step: &Step<'_>, memory: &mut Memory) {
        carry::keep_unsettled(self, &step.previous);
        supersede_committed(&mut self.report);
        memory.update(self, step);
        memory.show_in(&mut self.report);
    }
}

/// An assembly committed beside a synthesized app keeps its findings and its leftovers, and nothing else.
fn supersede_committed(report: &mut Report) {
    let has_stacks = |path: &str| report.stacks.iter().any(|it| it.assembly.as_deref() == Some(path));
    let fresh = report.assemblies.iter().filter(|it| it.source == Source::Synthesized);
    let fresh = fresh.filter(|it| it.status != Status::Failed || has_stacks(&it.path));
    let apps: Vec<String> = fresh.filter_map(|it| it.app.clone()).collect();
    for row in report.assemblies.iter_mut().filter(|it| it.source == Source::Disk) {
        row.superseded = row.app.as_ref().is_some_and(|app| apps.contains(app));
        if row.superseded {
            let is_other = |assembly: &Option<String>| assembly.as_ref() != Some(&row.path);
            report.stacks.retain(|it| is_other(&it.assembly));
            report.resources.retain(|it| is_other(&it.assembly));
            report.imports.retain(|it| is_other(&it.by.assembly));
            report.outputs.retain(|it| is_other(&it.assembly) || it.stale);
            report.exports.retain(|it| is_other(&it.by.assembly) || it.by.origin == Origin::Leftover);
        }
    }
}
