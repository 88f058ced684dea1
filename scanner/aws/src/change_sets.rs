//! Makes, reads and removes change sets.

use std::time::Duration;

use aws_sdk_cloudformation::Client;
use aws_sdk_cloudformation::operation::describe_change_set::DescribeChangeSetOutput;
use aws_sdk_cloudformation::types::{
    Capability, ChangeSetStatus, ChangeSetType, DeploymentMode, ExecutionStatus, Parameter, Stack, Tag,
};
use cdkfleet_audit::deploy::{Change, ChangeSet, Parcel};
use cdkfleet_audit::live::LiveStack;

use crate::session::cloudformation;
use crate::{Account, Aws, AwsError, inventory};

const NO_CHANGES: [&str; 2] = ["The submitted information didn't contain changes", "No updates are to be performed"];
const POLLS: usize = 1800;

/// CloudFormation in one account and region, under a deploy role.
pub struct Stacks {
    pub(crate) client: Client,
}

pub enum Wanted<'a> {
    /// The stack's template, either at `url` or given as `body`.
    Template {
        parcel: &'a Parcel,
        url: Option<String>,
        body: Option<String>,
        execution_role: String,
    },
    RevertDrift,
}

pub enum Made {
    Ready(ChangeSet),
    /// An empty list of changes is not this: a change to outputs alone looks like that.
    NothingToDo,
}

#[derive(PartialEq)]
pub enum Readiness {
    Available,
    Executed,
    /// Obsolete, or gone.
    Stale,
}

impl Aws {
    /// With no role, the bootstrap's deploy role. Never the base credentials.
    pub async fn stacks(
        &self,
        account: &Account,
        region: &str,
        role: Option<&str>,
        session: Option<&cdkfleet_audit::deploy::SessionOptions>,
    ) -> Result<Stacks, AwsError> {
        let role = role.map_or_else(|| account.policy().bootstrap_role("deploy", region), str::to_owned);
        Ok(Stacks { client: cloudformation(&self.assume(account, region, Some(role), session).await?, account) })
    }
}

impl Stacks {
    pub(crate) async fn describe(&self, stack: &str) -> Result<Option<Stack>, AwsError> {
        match self
            .client
            .describe_stacks()
            .stack_name(stack)
            .send()
            .await
            .map_err(|it| AwsError::of("DescribeStacks", it))
        {
            Ok(found) => Ok(found.stacks.unwrap_or_default().pop()),
            Err(error) if error.is_absence() => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// The stack as it is now, and whether termination protection is on. An empty placeholder counts as none.
    pub async fn current(&self, name: &str) -> Result<Option<(LiveStack, bool)>, AwsError> {
        let found = self
            .describe(name)
            .await?
            .map(|it| (it.enable_termination_protection == Some(true), inventory::describe(it)));
        Ok(found
            .filter(|(_, it)| !it.is_placeholder() && it.status != "DELETE_COMPLETE")
            .map(|(is_protected, it)| (it, is_protected)))
    }

    /// Makes the change set `name`, unless an earlier try already has.
    pub async fn make(&self, stack: &str, name: &str, wanted: Wanted<'_>) -> Result<Made, AwsError> {
        if self.find(stack, name, None).await?.is_none() {
            self.create(stack, name, wanted).await?;
        }
        for poll in 0..POLLS {
            let found = self
                .find(stack, name, None)
                .await?
                .ok_or_else(|| AwsError::other("the change set has vanished".to_owned()))?;
            let reason = found.status_reason().unwrap_or_default();
            match found.status {
                Some(ChangeSetStatus::CreateComplete) => {
                    let (id, stack_id) = (found.change_set_id.unwrap_or_default(), found.stack_id.unwrap_or_default());
                    return Ok(Made::Ready(ChangeSet { changes: self.changes(stack, &id).await?, id, stack_id }));
                }
                Some(ChangeSetStatus::Failed) if NO_CHANGES.iter().any(|it| reason.starts_with(it)) => {
                    return Ok(Made::NothingToDo);
                }
                Some(ChangeSetStatus::Failed) => {
                    return Err(AwsError::other(format!("the change set for {stack} failed: {reason}")));
                }
                _ => tokio::time::sleep(Duration::from_millis(if poll < 4 { 500 } else { 2000 })).await,
            }
        }
        Err(AwsError::other(format!("the change set for {stack} was not ready after an hour")))
    }

    pub async fn readiness(&self, change_set: &ChangeSet) -> Result<Readiness, AwsError> {
        use ExecutionStatus::{Available, ExecuteComplete, ExecuteFailed, ExecuteInProgress};
        Ok(match self.find(&change_set.stack_id, &change_set.id, None).await?.and_then(|it| it.execution_status) {
            Some(Available) => Readiness::Available,
            Some(ExecuteInProgress | ExecuteComplete | ExecuteFailed) => Readiness::Executed,
            _ => Readiness::Stale,
        })
    }

    /// Removes the change set, and the empty stack that it made unless another change set needs that.
    pub async fn discard(&self, stack: &str, name: &str) -> Result<(), AwsError> {
        let Some(found) = self.find(stack, name, None).await? else { return Ok(()) };
        if matches!(
            found.execution_status,
            Some(
                ExecutionStatus::ExecuteInProgress | ExecutionStatus::ExecuteComplete | ExecutionStatus::ExecuteFailed
            )
        ) {
            return Ok(());
        }
        let (id, stack_id) = (found.change_set_id.unwrap_or_default(), found.stack_id.unwrap_or_default());
        self.client
            .delete_change_set()
            .stack_name(&stack_id)
            .change_set_name(&id)
            .send()
            .await
            .map_err(|it| AwsError::of("DeleteChangeSet", it))?;
        let others = self
            .client
            .list_change_sets()
            .stack_name(&stack_id)
            .send()
            .await
            .map_err(|it| AwsError::of("ListChangeSets", it))?;
        if others.summaries().iter().all(|it| it.change_set_id() == Some(&id))
            && self.describe(&stack_id).await?.is_some_and(|it| inventory::describe(it).is_placeholder())
        {
            self.client
                .delete_stack()
                .stack_name(stack_id)
                .send()
                .await
                .map_err(|it| AwsError::of("DeleteStack", it))?;
        }
        Ok(())
    }

    async fn create(&self, stack: &str, name: &str, wanted: Wanted<'_>) -> Result<(), AwsError> {
        let existing = self.describe(stack).await?.filter(|it| !inventory::describe(it.clone()).is_placeholder());
        let previous = existing.iter().flat_map(|it| it.parameters()).filter_map(|it| it.parameter_key());
        let keep = |key: &str| Parameter::builder().parameter_key(key).use_previous_value(true).build();
        let create = (self
            .client
            .create_change_set()
            .stack_name(stack)
            .change_set_name(name)
            .client_token(format!("{name}-create")))
        .change_set_type(if existing.is_some() { ChangeSetType::Update } else { ChangeSetType::Create })
        .set_capabilities(Some(vec![
            Capability::CapabilityIam,
            Capability::CapabilityNamedIam,
            Capability::CapabilityAutoExpand,
        ]));
        let create = match wanted {
            Wanted::RevertDrift => create
                .deployment_mode(DeploymentMode::RevertDrift)
                .use_previous_template(true)
                .set_parameters(Some(previous.map(keep).collect())),
            Wanted::Template { parcel, url, body, execution_role } => {
                let kept = previous
                    .filter(|key| {
                        !parcel.parameters.contains_key(*key) && parcel.parameter_names.iter().any(|it| it == key)
                    })
                    .map(keep);
                let given = parcel
                    .parameters
                    .iter()
                    .map(|(key, value)| Parameter::builder().parameter_key(key).parameter_value(value).build());
                let tags: Vec<Tag> =
                    parcel.tags.iter().map(|(key, value)| Tag::builder().key(key).value(value).build()).collect();
                (create
                    .set_template_url(url)
                    .set_template_body(body)
                    .role_arn(execution_role)
                    .include_nested_stacks(true))
                .set_parameters(Some(kept.chain(given).collect()))
                .set_tags(Some(tags).filter(|it| !it.is_empty()))
                .set_notification_arns(parcel.notification_arns.clone())
            }
        };
        create.send().await.map(drop).map_err(|it| AwsError::of("CreateChangeSet", it))
    }

    /// Asked without `IncludePropertyValues`, which can make AWS leave resources out.
    async fn find(
        &self,
        stack: &str,
        name: &str,
        page: Option<String>,
    ) -> Result<Option<DescribeChangeSetOutput>, AwsError> {
        let asked =
            self.client.describe_change_set().set_stack_name(Some(stack.to_owned()).filter(|it| !it.is_empty()));
        match asked
            .change_set_name(name)
            .set_next_token(page)
            .send()
            .await
            .map_err(|it| AwsError::of("DescribeChangeSet", it))
        {
            Err(error) if error.is_absence() => Ok(None),
            found => found.map(Some),
        }
    }

    /// Every page of the change set, and of those of its nested stacks.
    async fn changes(&self, stack: &str, id: &str) -> Result<Vec<Change>, AwsError> {
        let (mut changes, mut pending) = (Vec::new(), vec![(String::new(), id.to_owned(), None)]);
        while let Some((prefix, id, page)) = pending.pop() {
            let found = self.find(if prefix.is_empty() { stack } else { "" }, &id, page).await?;
            let found = found.ok_or_else(|| AwsError::other(format!("the change set {id} has vanished")))?;
            for change in found.changes().iter().filter_map(|it| it.resource_change()) {
                let path = format!("{prefix}{}", change.logical_resource_id().unwrap_or_default());
                pending.extend(
                    change
                        .change_set_id()
                        .filter(|own| !own.is_empty())
                        .map(|own| (format!("{path}/"), own.to_owned(), None)),
                );
                changes.push(Change {
                    path,
                    kind: change.resource_type().unwrap_or_default().to_owned(),
                    action: change.action().map(|it| it.as_str().to_owned()).unwrap_or_default(),
                    replacement: change.replacement().map(|it| it.as_str().to_owned()),
                    is_retained: change.policy_action().is_some_and(|it| it.as_str().ends_with("Retain")),
                });
            }
            pending.extend(found.next_token.map(|next| (prefix, id, Some(next))));
        }
        Ok(changes)
    }
}
