//! Describes what a deploy does to each stack.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result};
use cdkfleet_audit::deploy::{Concern, Family, Parcel, Step, StepState, Unordered};
use cdkfleet_audit::live::{Cell, End, Environment, LiveStack, Member, Verdict};

use super::Run;

const UNREADABLE: &str = "a template could not be read";

impl Run<'_> {
    pub(super) async fn describe_deploy(
        &mut self,
        parcel: &Parcel,
        cell: &Cell,
        verdict: &Verdict,
        environments: &[Environment],
    ) -> Result<Unordered> {
        let mut step = described(&parcel.stack.id, parcel.place(), verdict, environments);
        step.consumers.retain(|consumer| consumer.repo.as_ref() != Some(&parcel.stack.repo));
        step.after = parcel.after.clone();
        let mut deletion = None;
        let mut deployed_templates = cell.deployed.as_slice();
        if cell.has_failed_creation() {
            let status = cell.status.as_deref().unwrap_or_default();
            let message = format!(
                "{} in {}/{} was never created whole and is in {status}. It will be deleted, and then created again",
                step.name, step.account, step.region
            );
            self.deploy.plan.ruling.raise(Concern::new(message, false));
            deletion = Some(self.describe_deletion(step.clone(), cell, environments).await?);
            step.deployed = None;
            deployed_templates = &[];
        } else {
            step.differences = cell.differences.clone();
        }
        let deployed = self.deployed_family(&step, deployed_templates, environments).await?;
        let bodies = self.context.store.templates(&cell.code).await?;
        let code = deployed.successor(&cell.code, &bodies, &parcel.parameters).context(UNREADABLE)?;
        step.losses = deployed.lost_in(&code);
        step.broadening = deployed.broadened_in(&code);
        Ok(Unordered { step, code, reads_from: parcel.reads_from.clone(), deletion })
    }

    /// Makes `step` the deletion of its stack.
    pub(super) async fn describe_deletion(
        &self,
        step: Step,
        cell: &Cell,
        environments: &[Environment],
    ) -> Result<Step> {
        let mut step = Step { state: StepState::Ready, is_deletion: true, ..step };
        // A rollback that is complete has already deleted what it could.
        if cell.status.as_deref() != Some("ROLLBACK_COMPLETE") {
            anyhow::ensure!(!cell.deployed.is_empty(), "the templates of {} could not be read", step.name);
            step.losses = self.deployed_family(&step, &cell.deployed, environments).await?.lost_in(&Family::default());
        }
        Ok(step)
    }

    async fn deployed_family(&self, step: &Step, templates: &[Member], environments: &[Environment]) -> Result<Family> {
        let settings = live_stack(step, environments).and_then(|stack| stack.settings.as_ref());
        let values = settings.map_or_else(BTreeMap::new, |settings| settings.parameters.clone());
        let bodies = self.context.store.templates(templates).await?;
        Family::deployed(step, templates, &bodies, &values).context(UNREADABLE)
    }
}

/// A step with what is deployed in its place, and who reads that.
pub(super) fn described(id: &str, place: (&str, &str, &str), verdict: &Verdict, environments: &[Environment]) -> Step {
    let mut step = Step::new(id, place);
    step.deployed = live_stack(&step, environments).map(|stack| (stack.id.clone(), stack.revision.clone()));
    let is_own = |producer: &End| {
        let region = producer.region.as_deref().unwrap_or_default();
        (producer.account.as_deref().unwrap_or_default(), region, producer.name.as_str()) == place
    };
    let reads = verdict.edges.iter().filter(|edge| edge.producer.as_ref().is_some_and(is_own));
    step.consumers = reads.map(|edge| edge.consumer.clone()).collect();
    step.consumers.sort();
    step.consumers.dedup();
    step
}

fn live_stack<'a>(step: &Step, environments: &'a [Environment]) -> Option<&'a LiveStack> {
    let environment =
        environments.iter().find(|here| (&here.account, &here.region) == (&step.account, &step.region))?;
    environment.snapshot.stacks.iter().find(|stack| stack.name == step.name && !stack.is_placeholder())
}
