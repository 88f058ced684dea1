//! A repository's CDK apps, and the assemblies that synthesizing them gives.

use std::path::{Path, PathBuf};

use crate::assembly::{Assembly, PathFault};
use crate::discover::{DiscoverError, discover, read_in};
use crate::report::{AssemblyRow, Source, Status};
use crate::repository::audit_assembly;
use crate::{Options, Placement, RepoAudit, limits, paths};

/// What a repository holds. Paths are relative to it.
pub struct Contents {
    pub apps: Vec<FoundApp>,
    /// All but integration tests' snapshots.
    pub assemblies: Vec<String>,
}

pub struct FoundApp {
    pub directory: String,
    pub output: String,
}

/// One synthesis of an app, and the name that its assembly goes by.
pub struct Synthesized {
    pub app: String,
    pub shown_as: String,
    pub placement: Placement,
    pub variant: String,
    pub unpinned: bool,
    /// What the app may have needed and did not have.
    pub lacked: Option<String>,
    /// With bundling skipped, assets point at their sources, which lay below this directory.
    pub unbundled_in: Option<PathBuf>,
}

pub fn find_contents(directory: &Path) -> Result<Contents, DiscoverError> {
    let root = directory.canonicalize()?;
    let (found, show) = (discover(&root)?, |path: &Path| paths::shown(".", &root, path));
    let apps = found.apps.into_iter().map(|app| FoundApp {
        directory: show(&app.directory),
        output: show(&app.output.unwrap_or(app.directory.join("cdk.out"))),
    });
    let assemblies = found.assemblies.iter().map(|it| show(it)).filter(|it| !it.ends_with(".snapshot"));
    Ok(Contents { apps: apps.collect(), assemblies: assemblies.collect() })
}

/// The text of a repository's file. `root` is a real path, and no link is followed out of it.
pub fn read_text(root: &Path, file: &Path) -> Result<String, String> {
    let name = paths::shown(".", root, file);
    let read = read_in(root, &name, root, limits::MANIFEST_BYTES);
    read.map(|document| document.json().to_owned()).map_err(|error| format!("{name} {error}"))
}

impl Synthesized {
    /// Audits what the synthesis wrote to the real directory `root`.
    pub fn audit(&self, repo: &str, root: &Path, options: &Options<'_>) -> RepoAudit {
        // A slow app may write its templates far apart, and all of them are current.
        let mut assembly = Assembly::load(root, &self.shown_as, &self.placement, &|_| false);
        if let Some(reason) = &assembly.unverified {
            return self.failed(repo, reason);
        }
        if let Some(sources) = &self.unbundled_in {
            let is_unbundled = |value: &str| Path::new(value).starts_with(sources) && !value.contains("/..");
            assembly.stray_paths.retain(|it| it.fault != PathFault::AssetOutside || !is_unbundled(&it.value));
        }
        let mut audit = audit_assembly(repo, &assembly, options);
        audit.report.assemblies.iter_mut().for_each(|row| self.describe(row));
        audit
    }

    pub fn failed(&self, repo: &str, cause: &str) -> RepoAudit {
        let reason = format!("synthesis failed: {cause}");
        let mut audit = RepoAudit::unchecked(repo, &self.shown_as, reason.clone());
        let mut row = AssemblyRow::new(repo, &self.shown_as, Status::Failed, Some(reason));
        self.describe(&mut row);
        audit.report.assemblies.push(row);
        audit
    }

    fn describe(&self, row: &mut AssemblyRow) {
        (row.source, row.app) = (Source::Synthesized, Some(self.app.clone()));
        row.variant.clone_from(&self.variant);
        if let Some(lacked) = self.lacked.as_ref().filter(|_| row.status == Status::Ok) {
            (row.status, row.reason) = (Status::Incomplete, Some(format!("it was synthesized without {lacked}")));
        }
        (row.unpinned, row.audit_only) = (self.unpinned, self.unbundled_in.is_some());
    }
}
