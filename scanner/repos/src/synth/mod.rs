//! Installs and synthesizes a checkout's apps, one workspace at a time, each in a copy of the checkout.

mod app;
mod diagnosis;
mod install;
mod node;
mod python;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

pub use app::{App, AppSettings, is_runnable};
pub use diagnosis::{Failure, Outlook};

use self::app::Launch;
use self::install::Plan;
use crate::files::copy_sources;
use crate::sandbox::{Ending, Finished, Room, Step};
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

/// Apps that one install serves: each one's position, and how to run it.
type Workspace = (Plan, Vec<(usize, Launch)>);

impl Synthesizer<'_> {
    /// One result for each app. Results for the same inputs are reused, unless they are failures worth retrying.
    pub fn synthesize(&self, apps: &[App]) -> Result<Vec<Synthesis>> {
        let kept: Vec<PathBuf> = apps.iter().map(|app| self.result_directory(app)).collect();
        for old in fs::read_dir(self.home.join("results")).into_iter().flatten().flatten() {
            if !kept.contains(&old.path()) {
                remove_tree(&old.path())?;
            }
        }
        let (mut results, mut workspaces) = (vec![Synthesis::default(); apps.len()], Vec::<Workspace>::new());
        for (index, app) in apps.iter().enumerate().filter(|(_, app)| self.only.is_none_or(|it| it == app.shown_as)) {
            let saved =
                fs::read(kept[index].join("synthesis.json")).ok().and_then(|json| serde_json::from_slice(&json).ok());
            if let Some(saved) = saved {
                results[index] = saved;
                continue;
            }
            match Launch::of(self.checkout, app).and_then(|it| Ok((Plan::of(self.checkout, app, &it.script)?, it))) {
                Ok((plan, launch)) => match workspaces.iter_mut().find(|(own, _)| own.main == plan.main) {
                    Some((own, members)) => {
                        own.absorb(plan);
                        members.push((index, launch));
                    }
                    None => workspaces.push((plan, vec![(index, launch)])),
                },
                Err(cause) => results[index].failure = Some(Failure::lasting(cause)),
            }
        }
        for (plan, members) in workspaces {
            if let Err(error) = self.sandbox.require_working(&self.home.join("room")) {
                let refusal = Failure { cause: format!("{error:#}"), outlook: Outlook::Refused };
                members.iter().for_each(|&(index, _)| results[index].failure = Some(refusal.clone()));
                continue;
            }
            let room = self.furnish(apps)?;
            let installed = self.install(&room, &plan)?;
            for (index, launch) in members {
                self.observer.report(&format!(
                    "synthesizing {} ({} of {})",
                    apps[index].shown_as,
                    index + 1,
                    apps.len()
                ));
                results[index] = self.run_app(&room, &plan, &launch, installed.clone())?;
                save(&room, &results[index], &kept[index])?;
            }
        }
        Ok(results)
    }

    /// Where the assembly of an app that did not fail is kept.
    pub fn assembly_of(&self, app: &App) -> PathBuf {
        self.result_directory(app).join("cdk.out")
    }

    fn result_directory(&self, app: &App) -> PathBuf {
        self.home.join("results").join(digest(&(self.inputs, &app.settings)))
    }

    /// A room with a copy of the checkout, without the assemblies that would be overwritten on a developer's machine.
    fn furnish(&self, apps: &[App]) -> Result<Room<'_>> {
        let room = Room::new(self.sandbox, &self.home.join("room"), &self.home.join("cache"))?;
        let outputs: Vec<PathBuf> = apps.iter().map(|app| self.checkout.join(&app.output)).collect();
        copy_sources(self.checkout, &room.outside("repo"), &outputs, self.is_clone)?;
        // Enough of a repository for `git rev-parse`, which apps use to tag stacks and to find their root.
        if let Some(Head { commit, branch }) = self.head {
            let git = room.outside("repo").join(".git");
            ["objects", "refs"].iter().try_for_each(|name| fs::create_dir_all(git.join(name)))?;
            let name =
                branch.as_ref().map(|it| format!("refs/heads/{it}")).filter(|it| git2::Reference::is_valid_name(it));
            name.iter().try_for_each(|name| fs::write(git.join("packed-refs"), format!("{commit} {name}\n")))?;
            fs::write(git.join("HEAD"), name.map_or(format!("{commit}\n"), |name| format!("ref: {name}\n")))?;
        }
        Ok(room)
    }

    fn install(&self, room: &Room<'_>, plan: &Plan) -> Result<Synthesis> {
        let mut result = Synthesis { unpinned: plan.is_unpinned, ..Synthesis::default() };
        for step in plan.main.iter().chain(&plan.nested) {
            self.observer.report(&format!("installing dependencies in {}", step.directory));
            let finished = self.run(room, step, &mut result.log)?;
            if finished.ending != Ending::Exited(0) {
                let failure = diagnosis::of_install(&step.directory, &finished);
                // A nested package may be an example or a front end that the app never needs.
                if plan.main.as_ref() == Some(step) || failure.outlook == Outlook::Passing {
                    return Ok(Synthesis { failure: Some(failure), ..result });
                }
            }
        }
        Ok(result)
    }

    fn run_app(&self, room: &Room<'_>, plan: &Plan, launch: &Launch, mut result: Synthesis) -> Result<Synthesis> {
        if result.failure.is_some() {
            return Ok(result);
        }
        if let Some(script) = plan.list_versions {
            let step = Step { directory: launch.directory.clone(), script: script.to_owned(), ..Step::default() };
            let listing = room.run(&step, self.observer)?.log;
            let pairs = listing.lines().filter_map(|line| line.strip_prefix("= ")?.split_once(' ')).take(1000);
            result.versions = pairs.map(|(name, version)| (name.to_owned(), version.to_owned())).collect();
        }
        for is_bundled in [true, false] {
            remove_tree(&room.outside("out"))?;
            fs::create_dir(room.outside("out"))?;
            let finished = self.run(room, &launch.step(room, is_bundled)?, &mut result.log)?;
            let has_manifest = room.outside("out").join("manifest.json").symlink_metadata().is_ok();
            result.failure = diagnosis::of_synthesis(&finished, has_manifest);
            result.unbundled_in = (!is_bundled).then(|| room.inside("repo"));
            if result.failure.is_none() || !diagnosis::could_not_bundle(&finished) {
                break;
            }
            result.log += "cdkfleet: trying again with bundling skipped\n";
        }
        Ok(result)
    }

    fn run(&self, room: &Room<'_>, step: &Step, log: &mut String) -> Result<Finished> {
        let finished = room.run(step, self.observer)?;
        ensure!(finished.ending != Ending::Cancelled, "the scan was cancelled");
        *log += &format!("[{}] $ {}\n{}\n", step.directory, step.script, finished.log.trim_end());
        *log += &finished
            .refusals
            .iter()
            .map(|cause| format!("cdkfleet: the proxy refused a request: {cause}\n"))
            .collect::<String>();
        Ok(finished)
    }
}

fn save(room: &Room<'_>, result: &Synthesis, directory: &Path) -> Result<()> {
    remove_tree(directory)?;
    fs::create_dir_all(directory)?;
    if result.failure.is_none() {
        fs::rename(room.outside("out"), directory.join("cdk.out"))?;
    }
    if result.failure.as_ref().is_none_or(|it| it.outlook == Outlook::Lasting) {
        fs::write(directory.join("synthesis.json"), serde_json::to_vec(result)?)?;
    }
    Ok(())
}
