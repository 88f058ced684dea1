//! Says what a deploy that has ended changed, and what it did not.

use super::{Plan, Step, StepState};
use crate::findings::some_of;
use crate::live::Difference;

impl Plan {
    /// Marks the steps that will never start.
    pub fn skip_the_rest(&mut self) {
        let unstarted = self.steps.iter_mut().filter(|step| !step.is_over() && step.state != StepState::Executing);
        unstarted.for_each(|step| step.state = StepState::Skipped);
    }

    /// Whether every step that had something to do did all of it.
    pub fn went_as_planned(&self) -> bool {
        let is_whole = |step: &Step| step.unapplied().is_empty() && step.left_behind.is_empty();
        self.steps.iter().all(|step| matches!(step.state, StepState::Done | StepState::Unchanged) && is_whole(step))
    }

    /// A few sentences for a plan whose steps have all ended or been skipped.
    pub fn summary(&self) -> String {
        let mut sentences = Vec::new();
        if self.is_untouched() {
            sentences.push("Nothing was changed.".to_owned());
        } else {
            sentences.extend(self.name_steps("Deleted", |step| step.state == StepState::Done && step.is_deletion));
            sentences.extend(self.name_steps("Changed", |step| step.state == StepState::Done && !step.is_deletion));
            sentences.extend(self.name_steps("Started", |step| step.state == StepState::Executing));
            sentences.extend(self.name_steps("Failed", |step| step.state == StepState::Failed));
            sentences.extend(
                self.name_steps("Not changed", |step| matches!(step.state, StepState::Skipped | StepState::Unchanged)),
            );
        }
        for step in &self.steps {
            if !step.unapplied().is_empty() {
                let places = some_of(step.unapplied().iter().map(Difference::place), ", ");
                sentences.push(format!(
                    "{} still differs in {places}, which CloudFormation applies only together with a change to a resource.",
                    step.name
                ));
            }
            if !step.left_behind.is_empty() {
                let resources = step.left_behind.join("; ");
                sentences.push(format!("{} has left behind what it could not delete: {resources}.", step.name));
            }
        }
        sentences.join(" ")
    }

    fn name_steps(&self, label: &str, is_meant: impl Fn(&Step) -> bool) -> Option<String> {
        let names: Vec<&str> = self.steps.iter().filter(|step| is_meant(step)).map(|step| step.name.as_str()).collect();
        (!names.is_empty()).then(|| format!("{label}: {}.", names.join(", ")))
    }
}

impl Step {
    /// The differences for which CloudFormation found nothing to do, such as a new description.
    pub fn unapplied(&self) -> &[Difference] {
        let had_no_changes = self.change_set.is_none() && matches!(self.state, StepState::Unchanged | StepState::Done);
        if had_no_changes { &self.differences } else { &[] }
    }
}
