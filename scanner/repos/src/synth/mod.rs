//! Installs and synthesizes a checkout's apps, one workspace at a time, each in a copy of the checkout.

mod app;
mod install;
mod node;
mod python;
mod workspace;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use cdkfleet_audit::{Cause, CauseKind};
use serde::{Deserialize, Serialize};

pub use app::{App, is_runnable};

use self::app::Launch;
use self::install::Plan;
use self::workspace::Member;
use crate::diagnosis::{Failure, FailureKind};
use crate::{Head, Observer, Sandbox, digest, remove_tree};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Synthesis {
    pub failure: Option<Failure>,
    pub log: String,
    pub unpinned: bool,
    /// The installed version of each dependency.
    pub versions: BTreeMap<String, String>,
    /// Where the app saw its sources, if bundling was skipped.
    pub unbundled_in: Option<PathBuf>,
}

pub struct Synthesizer<'a> {
    pub sandbox: &'a Sandbox,
    /// A real path, which is only read.
    pub checkout: &'a Path,
    pub is_clone: bool,
    pub head: Option<&'a Head>,
    /// This repository's own directory for downloads, work and results.
    pub home: &'a Path,
    /// Changes when anything does that results depend on, apart from an app's own settings.
    pub inputs: &'a str,
    pub observer: &'a dyn Observer,
    /// The one assembly to synthesize, if not all.
    pub only: Option<&'a str>,
}

impl Synthesizer<'_> {
    /// One result for each app. Results for the same inputs are reused, unless they are failures worth retrying.
    pub fn synthesize(&self, apps: &[App]) -> Result<Vec<Synthesis>> {
        let kept: Vec<PathBuf> = apps.iter().map(|app| self.result_directory(app)).collect();
        for old in fs::read_dir(self.home.join("results")).into_iter().flatten().flatten() {
            if !kept.contains(&old.path()) {
                remove_tree(&old.path())?;
            }
        }
        let (mut results, mut workspaces) = (vec![Synthesis::default(); apps.len()], Vec::<Vec<Member>>::new());
        for (index, app) in apps.iter().enumerate().filter(|(_, app)| self.only.is_none_or(|it| it == app.shown_as)) {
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
        Ok(results)
    }

    /// Where the assembly of an app that did not fail is kept.
    pub fn assembly_of(&self, app: &App) -> PathBuf {
        self.result_directory(app).join("cdk.out")
    }

    fn result_directory(&self, app: &App) -> PathBuf {
        self.home.join("results").join(digest(&(self.inputs, &app.settings, &app.lookups)))
    }
}
