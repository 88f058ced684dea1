//! A deploy's plan, for a terminal.

use std::io::Write;

use anyhow::Result;
use cdkfleet_audit::deploy::Step;
use cdkfleet_audit::report::printable;
use serde_json::Value;

use super::output::to_stdout;
use crate::store::deploys::{Deploy, DeployState};

pub fn print(deploy: &Deploy) -> Result<()> {
    let (plan, id) = (&deploy.plan, deploy.id);
    let mut lines = vec![format!("{id}: {} ({})", deploy.title(), deploy.state_by_now())];
    lines.extend(
        plan.digest.iter().map(|it| format!("snapshot {it}, commit {}", plan.commit.as_deref().unwrap_or("unknown"))),
    );
    lines.extend(plan.steps.iter().flat_map(describe));
    lines.push(String::new());
    lines.extend(plan.ruling.refusals.iter().map(|it| format!("REFUSED ({}): {}", it.reason, it.message)));
    let open: Vec<_> = plan.ruling.concerns.iter().filter(|it| !deploy.consented.contains(&it.key)).collect();
    lines.extend(open.iter().map(|it| {
        format!("{} [{}]: {}", if it.is_data_loss { "DATA LOSS" } else { "needs consent" }, it.key, it.message)
    }));
    lines.extend(match (deploy.state_by_now(), &deploy.basis) {
        (DeployState::Expired, _) if !deploy.is_over => {
            Some(format!("It was not approved in time. To remove its change sets: cdkfleet deploy resume {id}"))
        }
        (DeployState::NeedsConsent, _) => {
            Some(format!("Nothing runs until each has consent: cdkfleet deploy consent {id} KEY…"))
        }
        (DeployState::NeedsApproval, Some(basis)) => {
            let who = if deploy.approvals_needed == 0 {
                "confirmation".to_owned()
            } else {
                format!("{} approval(s) from other people", deploy.approvals_needed)
            };
            Some(format!("Waiting for {who}, on the dashboard or with: cdkfleet deploy approve {id} {basis}"))
        }
        _ => deploy.outcome.as_ref().map(|it| it.replace("\n ", "")),
    });
    to_stdout(|out| lines.iter().try_for_each(|line| writeln!(out, "{}", printable(line))))
}

fn describe(step: &Step) -> Vec<String> {
    let value = |it: &Option<Value>| it.as_ref().map_or("nothing".to_owned(), Value::to_string);
    let novelty = if step.deployed.is_none() { ", new" } else { "" };
    let mut lines =
        vec![String::new(), format!("{} in {}/{} ({}{novelty})", step.name, step.account, step.region, step.state)];
    lines.extend(step.failure.iter().map(|it| format!("  FAILED: {it}")));
    lines.extend(step.protects.then(|| "  turns on termination protection".to_owned()));
    for it in step.changes() {
        lines.push(format!(
            "  {} {} ({}){}",
            it.action,
            it.path,
            it.kind,
            if it.may_replace() { ", REPLACEMENT" } else { "" }
        ));
    }
    for difference in &step.differences {
        lines.push(format!(
            "  {}: {} -> {}",
            difference.place(),
            value(&difference.actual),
            value(&difference.expected)
        ));
        lines.extend(difference.lookup.iter().map(|key| format!("    the new value was looked up as {key}")));
    }
    lines.extend(
        step.losses
            .iter()
            .map(|it| format!("  {} {} ({})", if it.is_retained { "retained:" } else { "DELETED:" }, it.path, it.kind)),
    );
    lines.extend(step.broadening.iter().map(|it| format!("  broadens access: {it}")));
    lines.extend(step.consumers.iter().map(|it| format!("  read by {it}")));
    lines
}
