//! Starts an operation on a stack, and follows it by the token that marks its events.

use aws_sdk_cloudformation::types::StackEvent;
use cdkfleet_audit::deploy::ChangeSet;

use crate::{AwsError, Stacks};

const MAX_PAGES: usize = 50;
const SUCCESSES: [&str; 4] = ["CREATE_COMPLETE", "UPDATE_COMPLETE", "IMPORT_COMPLETE", "DELETE_COMPLETE"];

pub struct Event {
    pub id: String,
    pub text: String,
}

pub struct Progress {
    /// Oldest first. Empty if the operation has not been started.
    pub events: Vec<Event>,
    /// Once it is over: success, or the root cause.
    pub outcome: Option<Result<(), String>>,
}

impl Stacks {
    pub async fn execute(&self, change_set: &ChangeSet, token: &str) -> Result<(), AwsError> {
        let execute = self.client.execute_change_set().stack_name(&change_set.stack_id).change_set_name(&change_set.id);
        execute.client_request_token(token).send().await.map(drop).map_err(|it| AwsError::of("ExecuteChangeSet", it))
    }

    pub async fn delete(&self, stack_id: &str, token: &str) -> Result<(), AwsError> {
        self.client
            .delete_stack()
            .stack_name(stack_id)
            .client_request_token(token)
            .send()
            .await
            .map(drop)
            .map_err(|it| AwsError::of("DeleteStack", it))
    }

    pub async fn protect(&self, stack_id: &str) -> Result<(), AwsError> {
        let update =
            self.client.update_termination_protection().stack_name(stack_id).enable_termination_protection(true);
        update.send().await.map(drop).map_err(|it| AwsError::of("UpdateTerminationProtection", it))
    }

    pub async fn progress(&self, stack_id: &str, token: &str) -> Result<Progress, AwsError> {
        let (events, newest) = self.events(stack_id, |it| it.client_request_token() == Some(token)).await?;
        let is_of_stack = |it: &&StackEvent| {
            it.physical_resource_id() == Some(stack_id) && it.logical_resource_id() == it.stack_name()
        };
        let is_final = |status: &&str| !status.ends_with("_IN_PROGRESS");
        let outcome = match events.iter().rev().find(is_of_stack).map(status).filter(is_final) {
            Some(ending) if SUCCESSES.contains(&ending) => Some(Ok(())),
            Some(ending) => Some(Err(format!("{}. The stack ended in {ending}", self.root_cause(&events).await))),
            // Cancelling an update or deleting the stack is an operation with a token of its own.
            None => (newest.iter().find(is_of_stack).map(status).filter(|it| is_final(it) && !events.is_empty()))
                .map(|ending| Err(format!("another operation interrupted it. The stack ended in {ending}"))),
        };
        Ok(Progress {
            events: events
                .iter()
                .map(|it| Event { id: it.event_id().unwrap_or_default().to_owned(), text: describe(it) })
                .collect(),
            outcome,
        })
    }

    /// The latest run of events that `is_own` accepts, oldest first, and the newest event of all.
    async fn events(
        &self,
        stack_id: &str,
        is_own: impl Fn(&StackEvent) -> bool,
    ) -> Result<(Vec<StackEvent>, Option<StackEvent>), AwsError> {
        let mut newest = None;
        let (mut pages, mut events) =
            (self.client.describe_stack_events().stack_name(stack_id).into_paginator().send(), Vec::new());
        for _ in 0..MAX_PAGES {
            let Some(page) = pages.try_next().await.map_err(|it| AwsError::of("DescribeStackEvents", it))? else {
                break;
            };
            newest = newest.or_else(|| page.stack_events().first().cloned());
            let reaches_older = page.stack_events().last().is_some_and(|it| !is_own(it));
            events.extend(page.stack_events.unwrap_or_default().into_iter().filter(&is_own));
            if reaches_older && !events.is_empty() {
                break;
            }
        }
        events.reverse();
        Ok((events, newest))
    }

    /// The first failure that was not caused by another, looked for inside a nested stack if that is where it was.
    async fn root_cause(&self, events: &[StackEvent]) -> String {
        let first = |events: &[StackEvent]| {
            let is_cause = |it: &&StackEvent| {
                status(it).ends_with("_FAILED")
                    && !it.resource_status_reason().unwrap_or_default().contains("cancelled")
            };
            events.iter().find(is_cause).or(events.iter().find(|it| status(it).contains("ROLLBACK"))).cloned()
        };
        let (mut cause, since) = (first(events), events.first().and_then(|it| it.timestamp));
        while let Some(nested) = cause.as_ref().filter(|it| {
            it.resource_type() == Some("AWS::CloudFormation::Stack") && it.physical_resource_id != it.stack_id
        }) {
            let inner =
                self.events(nested.physical_resource_id().unwrap_or_default(), |it| it.timestamp >= since).await;
            let Some(deeper) = first(&inner.unwrap_or_default().0).filter(|it| it.stack_id != nested.stack_id) else {
                break;
            };
            cause = Some(deeper);
        }
        cause.map_or("AWS gave no reason".to_owned(), |it| describe(&it))
    }
}

fn status(event: &StackEvent) -> &str {
    event.resource_status().map_or("", |it| it.as_str())
}

fn describe(event: &StackEvent) -> String {
    let reason =
        event.resource_status_reason().filter(|it| !it.is_empty()).map(|it| format!(": {it}")).unwrap_or_default();
    format!(
        "{} ({}) {}{reason}",
        event.logical_resource_id().unwrap_or_default(),
        event.resource_type().unwrap_or_default(),
        status(event)
    )
}
