//! Makes the change sets that people will approve.

use anyhow::{Context as _, Result, ensure};
use cdkfleet_audit::deploy::{Step, StepState};
use cdkfleet_aws::{Made, Stacks, Wanted};

use super::publish::Publish;
use super::{Run, parcel_of};
use crate::store::deploys::DeployState;

impl Run<'_> {
    pub(super) async fn preview(&mut self) -> Result<()> {
        // Even a template is not uploaded until what the gate asked about has been consented to.
        if self
            .deploy
            .plan
            .ruling
            .concerns
            .iter()
            .any(|it| !it.is_data_loss && !self.deploy.consented.contains(&it.key))
        {
            return self.wait_for_people().await;
        }
        self.thaw().await?;
        for at in 0..self.deploy.plan.steps.len() {
            if self.deploy.plan.steps[at].state == StepState::Planned && !self.make_change_set(at).await? {
                return self.wait_for_people().await;
            }
        }
        if self.deploy.plan.steps.iter().all(Step::is_over) {
            return self.finish().await;
        }
        self.wait_for_people().await
    }

    /// Returns false if it needs consent first.
    pub(super) async fn make_change_set(&mut self, at: usize) -> Result<bool> {
        let (step, thawed) = (self.deploy.plan.steps[at].clone(), self.thawed.clone());
        let stacks = self.stacks(&step).await?;
        let (is_protected, mut protects) = (require_unchanged(&stacks, &step).await?, false);
        let wanted = match &thawed {
            Some(thawed) => {
                let parcel = parcel_of(&thawed.1, &step).context("the snapshot no longer has the stack")?;
                if !self.publish(parcel, Publish::Templates).await? {
                    return Ok(false);
                }
                protects = parcel.termination_protection && !is_protected;
                self.wanted(parcel)?
            }
            None => Wanted::RevertDrift,
        };
        let made = stacks.make(&step.name, &self.token(at), wanted).await?;
        let own = &mut self.deploy.plan.steps[at];
        (own.state, own.change_set) = match made {
            Made::Ready(change_set) => (StepState::Ready, Some(change_set)),
            Made::NothingToDo => (StepState::Unchanged, None),
        };
        own.protects = protects;
        own.is_covered = self.found == DeployState::Running && own.is_within_differences();
        let detail = format!("{}: {}", step.name, own.change_set.as_ref().map_or("no changes", |it| &it.id));
        self.deploy.plan.raise_data_loss();
        self.save("change-set", &detail).await?;
        Ok(true)
    }
}

/// The differences that people see are against the stack as it was planned. Returns whether it is protected.
pub(super) async fn require_unchanged(stacks: &Stacks, step: &Step) -> Result<bool> {
    let (current, is_protected) =
        stacks.current(&step.name).await?.map(|(it, is_on)| ((it.id, it.revision), is_on)).unzip();
    ensure!(
        current == step.deployed,
        "{} has changed since it was planned, so the plan is stale; plan again",
        step.name
    );
    Ok(is_protected == Some(true))
}
