//! Installs and synthesizes a checkout's apps, one workspace at a time, each in a copy of the checkout.

mod app;
mod install;
mod node;
mod python;
mod workspace;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::Result;
use cdkfleet_audit::{Cause, CauseKind, Placement};
use serde::{Deserialize, Serialize};

pub use app::{App, is_runnable};

use self::app::Launch;
use self::install::Plan;
use self::workspace::Member;
use crate::diagnosis::{Failure, FailureKind};
use crate::{Head, Observer, Sandbox, digest, remove_tree};

/// What an app is told when it fails without an account or a region, and its settings give none.
pub const STAND_IN_ACCOUNT: &str = "000000000000";
pub const STAND_IN_REGION: &str = "us-east-2";

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Purpose {
    /// Type checks are skipped, and an app that cannot run as written may run with stand-ins.
    Audit,
    /// The app runs exactly as written.
    Deploy,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Synthesis {
    pub failure: Option<Failure>,
    pub log: String,
    pub is_unpinned: bool,
    /// The installed version of each dependency, also for an app that failed after its install.
    pub versions: BTreeMap<String, String>,
    /// The real directory of the assembly, if the app did not fail.
    #[serde(skip)]
    pub assembly: PathBuf,
    pub audit_only: Option<AuditOnly>,
    /// The account and the region that were made up, if any were.
    pub stand_in: Placement,
    pub reads_default_environment: bool,
}

/// Why an assembly can be audited but not deployed.
#[derive(Clone, Serialize, Deserialize)]
pub struct AuditOnly {
    pub cause: Cause,
    /// Why, and what to set.
    pub message: String,
    /// Where the app saw the checkout. An asset that was not bundled points at its sources below this directory.
    pub sources: PathBuf,
}

pub struct Synthesizer<'a> {
    pub sandbox: &'a Sandbox,
    /// A real path, which is only read.
    pub checkout: &'a Path,
    pub is_clone: bool,
    pub head: Option<&'a Head>,
    /// This repository's own directory for downloads, work and results. The caller holds a lock on it.
    pub home: &'a Path,
    /// A digest of what results depend on, apart from the checkout's files, its head and an app's own settings.
    pub inputs: &'a str,
    pub observer: &'a dyn Observer,
    pub purpose: Purpose,
    /// Start with `Memo::default()`.
    pub memo: Memo,
}

/// What the calls on one `Synthesizer` share.
#[derive(Default)]
pub struct Memo {
    used_results: Mutex<Vec<PathBuf>>,
}

impl Synthesizer<'_> {
    /// Drops the results that no call on this synthesizer used.
    pub fn forget_unused(&self) -> Result<()> {
        let used = self.memo.used_results.lock().expect("no thread panicked");
        for old in fs::read_dir(self.home.join("results")).into_iter().flatten().flatten() {
            if !used.contains(&old.path()) {
                remove_tree(&old.path())?;
            }
        }
        Ok(())
    }

    /// Drops every result and every kept install.
    pub fn forget_all(&self) -> Result<()> {
        Ok(remove_tree(&self.home.join("results"))?)
    }

    /// One result for each app. Results for the same inputs are reused, unless they are failures worth retrying.
    pub fn synthesize(&self, apps: &[App]) -> Result<Vec<Synthesis>> {
        let kept: Vec<PathBuf> = apps.iter().map(|app| self.result_directory(app)).collect();
        self.memo.used_results.lock().expect("no thread panicked").extend(kept.iter().cloned());
        let (mut results, mut workspaces) = (vec![Synthesis::default(); apps.len()], Vec::<Vec<Member>>::new());
        for (index, app) in apps.iter().enumerate() {
            let saved =
                fs::read(kept[index].join("synthesis.json")).ok().and_then(|json| serde_json::from_slice(&json).ok());
            if let Some(saved) = saved {
                results[index] = saved;
                continue;
            }
            match Launch::of(self.checkout, app).and_then(|it| Ok((Plan::of(self.checkout, app, &it.script)?, it))) {
                Ok((plan, launch)) => match workspaces.iter_mut().find(|it| it[0].plan.main == plan.main) {
                    Some(members) => members.push(Member { index, plan, launch }),
                    None => workspaces.push(vec![Member { index, plan, launch }]),
                },
                Err(message) => results[index].failure = Some(Failure::lasting(CauseKind::AppSettings.into(), message)),
            }
        }
        workspaces.reverse();
        while let Some(members) = workspaces.pop() {
            if let Err(error) = self.sandbox.require_working(&self.home.join("room")) {
                let refusal = Failure {
                    message: format!("{error:#}"),
                    kind: FailureKind::NoSandbox,
                    cause: Cause::from(CauseKind::NoSandbox),
                };
                members.iter().for_each(|it| results[it.index].failure = Some(refusal.clone()));
                continue;
            }
            workspaces.extend(self.run_together(apps, members, &mut results)?);
        }
        for (result, directory) in results.iter_mut().zip(kept) {
            result.assembly = directory.join("cdk.out");
        }
        Ok(results)
    }

    fn result_directory(&self, app: &App) -> PathBuf {
        let sources = (!self.is_clone).then(|| crate::sources_digest(self.checkout).ok());
        let key = digest(&(self.inputs, self.head, sources, self.purpose, &app.settings, &app.lookups));
        self.home.join("results").join(key)
    }
}
