//! Takes a deploy as far as it can go without a person. Every step is saved, so any process can carry on from any point.

mod execute;
mod images;
mod planning;
mod preview;
mod publish;
mod remedies;
mod snapshot;

use std::sync::Arc;

use anyhow::{Result, ensure};
use cdkfleet_audit::deploy::{Parcel, Policy, Shipment, Step, StepState};
use cdkfleet_aws::{Aws, Stacks};
use chrono::Utc;
use graphile_worker::{IntoTaskHandlerResult, TaskHandler, WorkerContext};
use serde::{Deserialize, Serialize};

use self::snapshot::Thawed;
use super::Context;
use super::worker::Shift;
use crate::store::deploys::{Deploy, DeployState, Remedy, Request};
use crate::store::{ChangeError, Identity, Role};

pub const NOTHING_CHANGED: &str = "Nothing was changed.";

#[derive(Serialize, Deserialize)]
pub struct Advance {
    id: i64,
}

impl TaskHandler for Advance {
    const IDENTIFIER: &'static str = "deploy";

    async fn run(self, job: WorkerContext) -> impl IntoTaskHandlerResult {
        advance(&Shift::of(&job).context, self.id).await.map_err(|error| format!("{error:#}"))
    }
}

/// Records a request, and says whether it is new. For retiring, `confirmation` must be the stack's name, typed.
pub async fn request(
    context: &Context,
    who: &Identity,
    mut request: Request,
    confirmation: &str,
) -> Result<(i64, bool)> {
    let refused = |reason: &str| ChangeError::Refused(reason.to_owned());
    request.stacks.retain(|it| !it.trim().is_empty());
    request.is_by_admin = who.role == Role::Admin;
    ensure!(!request.stacks.is_empty(), refused("name at least one stack; `**` stands for all"));
    if request.remedy == Remedy::Retire {
        let name = remedies::place_of(&request)
            .filter(|_| request.stacks.len() == 1)
            .ok_or(refused("name one stack, as ACCOUNT/REGION/NAME"))?
            .2;
        ensure!(request.is_dry_run || confirmation.trim() == name, refused("to retire a stack, type its name exactly"));
    }
    Ok(context.store.request_deploy(who, &request, context.config.deploy.expire_after).await?)
}

/// An error means that it should be called again. What goes wrong with the deploy itself is recorded on it.
pub async fn advance(context: &Arc<Context>, id: i64) -> Result<()> {
    let _lock = context.store.lock(&format!("aws:deploy {id}")).await?;
    loop {
        let deploy = context.store.deploy(id).await?;
        let mut run = Run { context, aws: Aws::new(&context.config.aws), found: deploy.state, deploy, thawed: None };
        let outcome = match run.found {
            _ if run.deploy.is_tidied => return Ok(()),
            _ if run.deploy.is_over => return run.tidy().await,
            DeployState::Planning => run.plan().await,
            DeployState::Running => run.execute().await,
            _ if run.deploy.state_by_now() == DeployState::Expired => {
                run.end(DeployState::Expired, "It was not approved in time.").await
            }
            _ => return Ok(()),
        };
        match outcome {
            Err(error) if error.is::<Overtaken>() => {}
            // An operation that AWS may be running is followed again, however often that fails.
            Err(error)
                if error.is::<sqlx::Error>()
                    || run.deploy.plan.steps.iter().any(|it| it.state == StepState::Executing) =>
            {
                return Err(error);
            }
            Err(error) => run
                .end(DeployState::Failed, &format!("{error:#}."))
                .await
                .or_else(|it| it.downcast::<Overtaken>().map(drop))?,
            Ok(()) => {}
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("a person has changed the deploy's state")]
struct Overtaken;

/// One process's turn at a deploy.
struct Run<'a> {
    context: &'a Arc<Context>,
    aws: Aws,
    deploy: Deploy,
    /// The state in the database.
    found: DeployState,
    thawed: Option<Arc<(Thawed, Shipment)>>,
}

impl Run<'_> {
    /// With an empty action, nothing is logged.
    async fn save(&mut self, action: &str, detail: &str) -> Result<()> {
        ensure!(self.context.store.save_deploy(&self.deploy, self.found, (action, detail)).await?, Overtaken);
        self.found = self.deploy.state;
        tracing::debug!(deploy = self.deploy.id, state = self.found.word(), action, "deploy advanced");
        Ok(())
    }

    async fn end(&mut self, state: DeployState, outcome: &str) -> Result<()> {
        let (is_untouched, steps) = (self.deploy.plan.is_untouched(), &mut self.deploy.plan.steps);
        steps
            .iter_mut()
            .filter(|it| !it.is_over() && state != DeployState::Previewed)
            .for_each(|it| it.state = StepState::Skipped);
        let outcome = if is_untouched { format!("{outcome} {NOTHING_CHANGED}") } else { outcome.to_owned() };
        (self.deploy.state, self.deploy.outcome) = (state, Some(outcome.clone()));
        self.save(state.word(), &outcome).await
    }

    /// Stops for the consent that is missing or, if none is, for approval of the plan as it now stands.
    async fn wait_for_people(&mut self) -> Result<()> {
        self.deploy.approvals_needed = self.approvals_needed();
        self.deploy.expires_at = Utc::now() + self.context.config.deploy.expire_after;
        (self.deploy.state, self.deploy.basis) = match self.deploy.lacks_consent() {
            true => (DeployState::NeedsConsent, None),
            false => (DeployState::NeedsApproval, Some(self.deploy.plan.basis())),
        };
        self.save(self.deploy.state.word(), &self.deploy.basis.clone().unwrap_or_default()).await
    }

    /// The most that any account of the plan asks for.
    fn approvals_needed(&self) -> u32 {
        let policies = self.context.config.policies();
        self.deploy
            .plan
            .steps
            .iter()
            .map(|it| Policy::of(&policies, &it.account, &it.region).map_or(1, |it| it.approvals))
            .max()
            .unwrap_or(1)
    }

    /// Names a step's change set, and marks its operation. Two databases may share an account, and so an id is not enough.
    fn token(&self, at: usize) -> String {
        format!("cdkfleet-{}-{}-{at}", self.deploy.id, self.deploy.created_at.timestamp_micros())
    }

    /// CloudFormation under the stack's deploy role. A stack that has no manifest is reached through the bootstrap's.
    async fn stacks(&self, step: &Step) -> Result<Stacks> {
        let parcel = self.thawed.as_ref().and_then(|it| parcel_of(&it.1, step));
        let role = parcel.and_then(|parcel| parcel.deploy_role.as_deref());
        let session = parcel.map(|parcel| &parcel.deploy_session);
        Ok(self.aws.stacks(self.context.config.account(&step.account)?, &step.region, role, session).await?)
    }

    /// Removes the change sets that were never executed, and the empty stacks that they made.
    async fn tidy(&mut self) -> Result<()> {
        let may_have_some = self.deploy.request.remedy != Remedy::Retire
            && ![DeployState::Previewed, DeployState::Refused].contains(&self.found);
        let steps = self.deploy.plan.steps.clone().into_iter().enumerate();
        for (at, step) in steps.filter(|(_, it)| may_have_some && it.state != StepState::Done) {
            // Without the snapshot, the bootstrap's role will usually do.
            let _ = self.thaw().await;
            let discarded = async { anyhow::Ok(self.stacks(&step).await?.discard(&step.name, &self.token(at)).await?) };
            if let Err(error) = discarded.await {
                self.save(
                    "tidy",
                    &format!("the change set {} of {} may be left: {error:#}", self.token(at), step.name),
                )
                .await?;
            }
        }
        self.deploy.is_tidied = true;
        self.save("", "").await
    }
}

fn parcel_of<'a>(shipment: &'a Shipment, step: &Step) -> Option<&'a Parcel> {
    shipment
        .parcels
        .iter()
        .find(|it| it.stack.id == step.stack && it.place() == (&step.account, &step.region, &step.name))
}
