//! What a deploy will do, stack by stack, and how far it has come.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Concern, Loss, Ruling, holds_data};
use crate::findings::fingerprint;
use crate::live::{Difference, End};
use crate::{Placement, word_enum};

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Plan {
    /// The SHA-256 of the frozen assembly. Reverting and retiring use none.
    pub digest: Option<String>,
    pub commit: Option<String>,
    pub source: PlanSource,
    #[serde(flatten)]
    pub ruling: Ruling,
    /// In the order in which they run.
    pub steps: Vec<Step>,
}

/// The assembly that was frozen, and where its agnostic stacks go.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct PlanSource {
    pub assembly: String,
    pub placement: Placement,
    /// Whether cdkfleet synthesized it, and so was the one to answer its lookups.
    #[serde(default)]
    pub is_synthesized: bool,
}

word_enum!(StepState {
    Planned = "planned",
    /// Its change set can be made only once the stacks that it reads from are deployed.
    Deferred = "deferred",
    Ready = "ready",
    Unchanged = "unchanged",
    /// AWS has been told to start, or is about to be.
    Executing = "executing",
    Done = "done",
    Failed = "failed",
    Skipped = "skipped",
});

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Step {
    /// The stack's id in its app.
    pub stack: String,
    pub name: String,
    pub account: String,
    pub region: String,
    pub state: StepState,
    /// The ids of the stacks that must succeed first.
    pub after: Vec<String>,
    /// CloudFormation's id for the stack and the mark of its last operation, as they were planned against.
    pub deployed: Option<(String, String)>,
    pub differences: Vec<Difference>,
    pub losses: Vec<Loss>,
    pub broadening: Vec<String>,
    /// Stacks of other repositories that read its outputs.
    pub consumers: Vec<End>,
    pub change_set: Option<ChangeSet>,
    /// Whether termination protection is to be turned on, which no change set does.
    pub protects: bool,
    /// Whether the change set was made after approval, and found to be within what was approved.
    pub is_covered: bool,
    /// The root cause of its failure.
    pub failure: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct ChangeSet {
    pub id: String,
    pub stack_id: String,
    pub changes: Vec<Change>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Change {
    /// The logical id, after those of the nested stacks that lead to it.
    pub path: String,
    #[serde(rename = "type")]
    pub kind: String,
    /// CloudFormation's word, such as `Add`, `Modify` or `Remove`.
    pub action: String,
    /// `True`, `False` or `Conditional`.
    pub replacement: Option<String>,
    /// Whether what is removed or replaced is kept.
    pub is_retained: bool,
}

impl Plan {
    /// What an approval is bound to.
    pub fn basis(&self) -> String {
        let change_sets =
            self.steps.iter().filter(|it| !it.is_covered).filter_map(|it| it.change_set.as_ref()).map(|it| &*it.id);
        let stacks =
            self.steps.iter().filter_map(|it| it.deployed.as_ref()).flat_map(|(id, revision)| [&**id, revision]);
        let concerns = self.ruling.concerns.iter().map(|it| &*it.key);
        fingerprint(
            &self.digest.as_deref().into_iter().chain(change_sets).chain(stacks).chain(concerns).collect::<Vec<_>>(),
        )
    }

    /// Whether no operation has been started.
    pub fn is_untouched(&self) -> bool {
        self.steps.iter().all(|it| !matches!(it.state, StepState::Executing | StepState::Done | StepState::Failed))
    }

    /// Asks for a confirmation of its own for each resource with data that may be deleted.
    pub fn raise_data_loss(&mut self) {
        for step in &self.steps {
            let removed =
                step.losses.iter().filter(|it| !it.is_retained).map(|it| (&it.path, &it.kind, "will be deleted"));
            let changes = step
                .changes()
                .iter()
                .filter(|it| !it.is_retained)
                .filter_map(|it| Some((&it.path, &it.kind, it.fate()?)));
            for (path, kind, fate) in removed.chain(changes).filter(|(_, kind, _)| holds_data(kind)) {
                let message = format!(
                    "{path} ({kind}) of {} in {}/{} {fate}, with its data",
                    step.name, step.account, step.region
                );
                self.ruling.raise(Concern::new(message, true));
            }
        }
    }
}

impl Step {
    pub fn new(stack: &str, (account, region, name): (&str, &str, &str)) -> Self {
        let (after, deployed, differences, losses, broadening, consumers, change_set, protects, is_covered, failure) =
            Default::default();
        let [stack, name, account, region] = [stack, name, account, region].map(str::to_owned);
        Self {
            stack,
            name,
            account,
            region,
            state: StepState::Planned,
            after,
            deployed,
            differences,
            losses,
            broadening,
            consumers,
            change_set,
            protects,
            is_covered,
            failure,
        }
    }

    pub fn changes(&self) -> &[Change] {
        self.change_set.as_ref().map_or(&[], |it| &it.changes)
    }

    /// Whether the change set does only what the differences between the templates showed. They show no replacement.
    pub fn is_within_differences(&self) -> bool {
        let is_shown = |change: &Change| {
            self.differences.iter().filter(|it| it.path.first().is_some_and(|it| it == "Resources")).any(|it| {
                let path = [&it.nested[..], it.path.get(1..2).unwrap_or_default()].concat().join("/");
                [(&path, &change.path), (&change.path, &path)].iter().any(|(a, b)| crate::paths::is_within(a, b))
            })
        };
        let is_approved = |it: &Change| {
            self.deployed.is_none() || it.kind == "AWS::CDK::Metadata" || (is_shown(it) && !it.may_replace())
        };
        self.changes().iter().all(is_approved)
    }

    pub fn is_over(&self) -> bool {
        matches!(self.state, StepState::Done | StepState::Failed | StepState::Skipped)
            || (self.state == StepState::Unchanged && !self.protects)
    }
}

impl Change {
    pub fn may_replace(&self) -> bool {
        self.kind != "AWS::CDK::Metadata" && matches!(self.replacement.as_deref(), Some("True" | "Conditional"))
    }

    fn fate(&self) -> Option<&'static str> {
        match (&*self.action, self.replacement.as_deref()) {
            ("Remove", _) => Some("will be deleted"),
            (_, Some("True")) => Some("will be replaced"),
            (_, Some("Conditional")) => Some("may be replaced"),
            _ => None,
        }
    }
}
