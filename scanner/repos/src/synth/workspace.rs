//! Runs the apps that one install serves, so that no app fails for what another did.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::app::Launch;
use super::install::Plan;
use super::{App, AuditOnly, Purpose, Synthesis, Synthesizer};
use crate::diagnosis::{self, FailureKind};
use crate::files::copy_sources;
use crate::sandbox::{Ending, Finished, SandboxDir, Step};
use crate::{Head, remove_tree};

pub struct Member {
    /// Its position among the repository's apps.
    pub index: usize,
    pub plan: Plan,
    pub launch: Launch,
}

impl Synthesizer<'_> {
    /// Fills in `results` from one room, and returns the groups of members that need another.
    pub(super) fn run_together(
        &self,
        apps: &[App],
        mut members: Vec<Member>,
        results: &mut [Synthesis],
    ) -> Result<Vec<Vec<Member>>> {
        let room = self.furnish(apps)?;
        let (installed, failed_step) = self.install(&room, &members)?;
        let needs = |it: &Member, step: &Step| it.plan.main.iter().chain(&it.plan.nested).any(|own| own == step);
        let spared: Vec<Member> =
            members.extract_if(.., |it| failed_step.as_ref().is_some_and(|step| !needs(it, step))).collect();
        let mut waiting = Vec::new();
        for (turn, member) in members.iter().enumerate() {
            let app = &apps[member.index];
            self.observer.report(&format!("synthesizing {} ({} of {})", app.shown_as, member.index + 1, apps.len()));
            let mut result = Synthesis { is_unpinned: member.plan.is_unpinned, ..installed.clone() };
            let limit = if result.failure.is_none() { self.run_app(&room, member, &mut result)? } else { None };
            // What earlier apps left behind counted too, so this one may fit in a room of its own.
            let is_crowded = turn > 0 && limit == Some("disk");
            if !is_crowded {
                save(&room, &result, &self.result_directory(app))?;
                results[member.index] = result;
            }
            // An app that was stopped may have left the room full, or a build half written.
            if limit.is_some() {
                waiting = members.split_off(turn + usize::from(!is_crowded));
                break;
            }
        }
        Ok([spared, waiting].into_iter().filter(|it| !it.is_empty()).collect())
    }

    /// A room with a copy of the checkout, without the assemblies that would be overwritten on a developer's machine.
    fn furnish(&self, apps: &[App]) -> Result<SandboxDir<'_>> {
        let room = SandboxDir::new(self.sandbox, &self.home.join("room"), &self.home.join("cache"))?;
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

    /// Also returns the step that failed.
    fn install(&self, room: &SandboxDir<'_>, members: &[Member]) -> Result<(Synthesis, Option<Step>)> {
        let (main, mut result, mut done) = (&members[0].plan.main, Synthesis::default(), Vec::new());
        for step in main.iter().chain(members.iter().flat_map(|it| &it.plan.nested)) {
            if done.contains(&step) {
                continue;
            }
            done.push(step);
            self.observer.report(&format!("installing dependencies in {}", step.directory));
            let finished = self.run(room, step, &mut result.log)?;
            if finished.ending != Ending::Exited(0) {
                let failure = diagnosis::of_install(&step.directory, &finished);
                let is_full = matches!(finished.ending, Ending::PastLimit("disk", _));
                // A nested package may be an example or a front end that the app never needs.
                if main.as_ref() == Some(step) || failure.kind == FailureKind::Transient || is_full {
                    return Ok((Synthesis { failure: Some(failure), ..result }, Some(step.clone())));
                }
            }
        }
        Ok((result, None))
    }

    /// Returns the limit at which the app was stopped.
    fn run_app(
        &self,
        room: &SandboxDir<'_>,
        Member { plan, launch, .. }: &Member,
        result: &mut Synthesis,
    ) -> Result<Option<&'static str>> {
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
            result.audit_only = (!is_bundled).then(|| AuditOnly {
                cause: cdkfleet_audit::CauseKind::NeedsDocker.into(),
                message: "the app needs Docker to bundle".to_owned(),
                sources: room.inside("repo"),
            });
            if let Ending::PastLimit(key, _) = finished.ending {
                return Ok(Some(key));
            }
            if result.failure.is_none() || self.purpose == Purpose::Deploy || !diagnosis::could_not_bundle(&finished) {
                break;
            }
            result.log += "cdkfleet: trying again with bundling skipped\n";
        }
        Ok(None)
    }

    fn run(&self, room: &SandboxDir<'_>, step: &Step, log: &mut String) -> Result<Finished> {
        let finished = room.run(step, self.observer)?;
        ensure!(finished.ending != Ending::Cancelled, "the scan was cancelled");
        *log += &format!("[{}] $ {}\n{}\n", step.directory, step.script, finished.log.trim_end());
        *log += &finished
            .refusals
            .iter()
            .map(|refusal| format!("cdkfleet: the proxy refused a request: {}\n", refusal.message))
            .collect::<String>();
        Ok(finished)
    }
}

fn save(room: &SandboxDir<'_>, result: &Synthesis, directory: &Path) -> Result<()> {
    remove_tree(directory)?;
    fs::create_dir_all(directory)?;
    if result.failure.is_none() {
        fs::rename(room.outside("out"), directory.join("cdk.out"))?;
    }
    if result.failure.as_ref().is_none_or(|it| it.kind == FailureKind::Lasting) {
        fs::write(directory.join("synthesis.json"), serde_json::to_vec(result)?)?;
    }
    Ok(())
}
