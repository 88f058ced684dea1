//! Runs an approved plan, one stack at a time.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use cdkfleet_audit::deploy::{Step, StepState};
use cdkfleet_audit::live::CellState;
use cdkfleet_audit::report::Stack;
use cdkfleet_aws::{Readiness, Stacks};
use chrono::Utc;
use indicatif::ProgressBar;

use super::preview::require_unchanged;
use super::publish::Publish;
use super::{Overtaken, Run, parcel_of};
use crate::jobs::drift;
use crate::store::deploys::{DeployState, Remedy};

/// Polls in a row that may fail, or show no sign of the operation, before another job takes over.
const BLIND_POLLS: usize = 60;

impl Run<'_> {
    pub(super) async fn execute(&mut self) -> Result<()> {
        for at in 0..self.deploy.plan.steps.len() {
            let (steps, step) = (&self.deploy.plan.steps, self.deploy.plan.steps[at].clone());
            if step.is_over() {
                continue;
            }
            if steps
                .iter()
                .any(|it| step.after.contains(&it.stack) && matches!(it.state, StepState::Failed | StepState::Skipped))
            {
                self.deploy.plan.steps[at].state = StepState::Skipped;
                self.save("skip", &format!("{}, because a stack that it needs failed", step.name)).await?;
                continue;
            }
            let _lock = self.context.store.lock(&format!("aws:{}/{}/{}", step.account, step.region, step.name)).await?;
            // Following what has already started must not depend on anything that could refuse.
            let opened = self.thaw().await;
            let stacks = self.stacks(&step).await?;
            if step.state != StepState::Executing || !self.has_started(&stacks, at).await? {
                if step.state == StepState::Executing {
                    self.deploy.plan.steps[at].state = StepState::Ready;
                }
                opened?;
                if !self.prepare(&stacks, at).await? {
                    return self.wait_for_people().await;
                }
                self.start(&stacks, at).await?;
            }
            if self.deploy.plan.steps[at].state == StepState::Executing {
                self.follow(&stacks, at).await?;
            }
        }
        self.finish().await
    }

    /// Looks at the stacks again, so that findings close on evidence, and ends the deploy.
    pub(super) async fn finish(&mut self) -> Result<()> {
        let (steps, remedy) = (self.deploy.plan.steps.clone(), self.deploy.request.remedy);
        let store = &self.context.store;
        let ids: Vec<&String> = steps.iter().filter(|_| remedy == Remedy::Revert).map(|it| &it.stack).collect();
        let recorded = store.report(Some(std::slice::from_ref(&self.deploy.request.repo)), false).await?.stacks;
        let reverted: Vec<_> = recorded
            .iter()
            .filter(|it| ids.contains(&&it.id) && steps.iter().any(|step| is_beside(step, it)))
            .map(|it| (it.account.as_deref(), it.region.as_deref(), it.name.as_deref()))
            .collect();
        let is_deep =
            |(account, region, name): (&str, &str, &str)| reverted.contains(&(Some(account), Some(region), Some(name)));
        let rechecked = drift::recheck(self.context, &is_deep, &ProgressBar::hidden()).await;
        let (gaps, cells) = rechecked
            .map_or_else(|error| (vec![format!("{error:#}")], Vec::new()), |it| (it.unknown, it.verdict.cells));
        self.save("recheck", &gaps.join("; ")).await?;
        let unreverted = reverted.iter().find_map(|&place| {
            let cell = cells.iter().find(|it| place == (it.account.as_deref(), it.region.as_deref(), Some(&it.name)));
            let fault = match cell.map(|it| it.state) {
                Some(CellState::Drifted) => "still has changes made by hand",
                Some(CellState::Unknown) | None => {
                    "could not be checked again, so it may still have changes made by hand"
                }
                Some(_) => return None,
            };
            Some(format!("CloudFormation is done, but {} {fault}.", place.2.unwrap_or_default()))
        });
        match steps.iter().find_map(|it| Some((&it.name, it.failure.as_ref()?))) {
            Some((name, cause)) => self.end(DeployState::Failed, &format!("{name} failed: {cause}.")).await,
            None if let Some(outcome) = unreverted => self.end(DeployState::Failed, &outcome).await,
            None if steps.iter().all(|it| it.state == StepState::Unchanged) => {
                self.end(DeployState::Succeeded, "CloudFormation found nothing to do.").await
            }
            None => self.end(DeployState::Succeeded, "Every stack was changed as planned.").await,
        }
    }

    /// After a crash, whether AWS received the order that was about to be given.
    async fn has_started(&self, stacks: &Stacks, at: usize) -> Result<bool> {
        let step = &self.deploy.plan.steps[at];
        let is_executed = match &step.change_set {
            Some(change_set) => stacks.readiness(change_set).await? == Readiness::Executed,
            None => false,
        };
        Ok(is_executed || !stacks.progress(stack_id(step)?, &self.token(at)).await?.events.is_empty())
    }

    /// Does all that comes before the order, under the stack's lock. Returns false if people have to look again.
    async fn prepare(&mut self, stacks: &Stacks, at: usize) -> Result<bool> {
        self.require_authority(at).await?;
        let is_as_approved = |run: &Self| run.deploy.basis == Some(run.deploy.plan.basis());
        if !is_as_approved(self) || !self.deploy.is_approved(self.approvals_needed()) {
            return Ok(false);
        }
        if self.deploy.plan.steps[at].state == StepState::Deferred
            && !(self.make_change_set(at).await? && is_as_approved(self))
        {
            return Ok(false);
        }
        let (step, thawed) = (self.deploy.plan.steps[at].clone(), self.thawed.clone());
        if step.state == StepState::Unchanged {
            return Ok(true);
        }
        require_current(stacks, &step).await?;
        if let Some(parcel) = thawed.as_ref().and_then(|it| parcel_of(&it.1, &step)) {
            if !self.publish(parcel, Publish::Everything).await? {
                return Ok(false);
            }
            // Building an image can take long enough for a freeze or another deploy to come between.
            self.require_authority(at).await?;
            require_current(stacks, &step).await?;
        }
        Ok(true)
    }

    /// Asks the gate again, with the configuration and the freeze as they are now.
    pub(super) async fn require_authority(&mut self, at: usize) -> Result<()> {
        let (policies, step) = (self.context.config.policies(), self.deploy.plan.steps[at].clone());
        let concerns = self.deploy.plan.ruling.concerns.clone();
        match (&self.thawed, self.deploy.request.remedy) {
            (Some(thawed), _) => self.deploy.plan.ruling.weigh_shipment(&thawed.1, &policies),
            (None, Remedy::Retire) => drop(self.plan_retirement().await?),
            (None, _) => {
                _ = self.deploy.plan.ruling.weigh_permission(
                    &policies,
                    &self.deploy.request.repo,
                    &step.stack,
                    (&step.account, &step.region),
                )
            }
        }
        // The same findings name the scratch directory of each new look at the snapshot.
        self.deploy.plan.ruling.concerns = concerns;
        self.weigh_freeze().await?;
        if let Some(first) = self.deploy.plan.ruling.refusals.first() {
            bail!("Refused. {}", first.message);
        }
        ensure!(self.deploy.expires_at > Utc::now(), "The approval has expired; plan again");
        Ok(())
    }

    async fn start(&mut self, stacks: &Stacks, at: usize) -> Result<()> {
        let (step, token) = (self.deploy.plan.steps[at].clone(), self.token(at));
        if step.state == StepState::Unchanged {
            if step.protects {
                let outcome = stacks.protect(stack_id(&step)?).await;
                self.settle(at, outcome.map_err(|it| it.to_string())).await?;
            }
            return Ok(());
        }
        // Saved first, so that after a crash AWS is asked what happened before it is told anything.
        self.deploy.plan.steps[at].state = StepState::Executing;
        self.save("execute", &step.name).await?;
        let started = match &step.change_set {
            Some(change_set) => stacks.execute(change_set, &token).await,
            None => stacks.delete(stack_id(&step)?, &token).await,
        };
        match started {
            Err(error) if error.is_refusal() && !self.has_started(stacks, at).await? => {
                self.settle(at, Err(error.to_string())).await
            }
            Err(error) if !self.has_started(stacks, at).await? => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// A poll that fails is not a deploy that failed.
    async fn follow(&mut self, stacks: &Stacks, at: usize) -> Result<()> {
        let (step, token) = (self.deploy.plan.steps[at].clone(), self.token(at));
        let (mut seen, mut blind, mut pause) = (HashSet::new(), 0, Duration::from_millis(300));
        let outcome = loop {
            match stacks.progress(stack_id(&step)?, &token).await {
                Ok(progress) if !progress.events.is_empty() => {
                    for event in progress.events {
                        if seen.insert(event.id.clone()) {
                            self.context
                                .store
                                .note_stack_event(self.deploy.id, &event.id, &format!("{}: {}", step.name, event.text))
                                .await?;
                        }
                    }
                    blind = 0;
                    if let Some(outcome) = progress.outcome {
                        break outcome;
                    }
                }
                Err(error) if blind >= BLIND_POLLS => return Err(error.into()),
                _ => ensure!(blind < BLIND_POLLS, "CloudFormation shows no events of the operation on {}", step.name),
            }
            blind += 1;
            ensure!(!self.context.store.deploy(self.deploy.id).await?.is_over, Overtaken);
            tokio::time::sleep(pause).await;
            pause = (2 * pause).min(Duration::from_secs(3));
        };

        let outcome = match outcome {
            Ok(()) if step.protects => {
                stacks.protect(stack_id(&step)?).await.map_err(|error| format!("it was deployed, but {error}"))
            }
            outcome => outcome,
        };
        self.settle(at, outcome).await
    }

    async fn settle(&mut self, at: usize, outcome: Result<(), String>) -> Result<()> {
        let step = &mut self.deploy.plan.steps[at];
        (step.state, step.failure) = (if outcome.is_ok() { StepState::Done } else { StepState::Failed }, outcome.err());
        let (action, detail) =
            (format!("stack-{}", step.state), format!("{} {}", step.name, step.failure.as_deref().unwrap_or_default()));
        self.save(&action, &detail).await
    }
}

/// Another app of the repository may have a stack with the same id.
fn is_beside(step: &Step, stack: &Stack) -> bool {
    (stack.account.as_ref(), stack.region.as_ref()) == (Some(&step.account), Some(&step.region))
}

async fn require_current(stacks: &Stacks, step: &Step) -> Result<()> {
    require_unchanged(stacks, step).await?;
    if let Some(change_set) = &step.change_set {
        ensure!(
            stacks.readiness(change_set).await? == Readiness::Available,
            "The change set of {} is stale; plan again",
            step.name
        );
    }
    Ok(())
}

fn stack_id(step: &Step) -> Result<&str> {
    step.change_set
        .as_ref()
        .map(|it| &*it.stack_id)
        .or(step.deployed.as_ref().map(|it| &*it.0))
        .context("the step has no stack")
}
