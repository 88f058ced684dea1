//! Runs the rules that need AWS, and gathers what they found and what they could not decide.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::cells::Judged;
use super::claims::Unclaimed;
use super::world::World;
use super::{Cell, Comparisons, Difference, Edge, End, Environment, ExportState, Fleet, LiveResource};
use crate::AppCause;
use crate::findings::{fingerprint, some_of};
use crate::placement::unplaced_path;
use crate::report::{Finding, Origin, Stack, Unchecked};
use crate::rules::{self, Rule};

#[derive(Default)]
pub struct Verdict {
    pub findings: Vec<Finding>,
    pub holds: Vec<Hold>,
    pub unchecked: Vec<Unchecked>,
    pub causes: Vec<AppCause>,
    pub cells: Vec<Cell>,
    pub exports: Vec<ExportState>,
    pub edges: Vec<Edge>,
}

/// Findings that must stay as they are, because their evidence could not be seen. None stands for any.
#[derive(Serialize)]
pub struct Hold {
    account: String,
    region: String,
    stack_name: Option<String>,
    rule: Option<&'static str>,
}

/// What a finding about AWS rests on.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[schema(as = LiveEvidence)]
pub struct Evidence {
    pub stack_name: String,
    pub differences: Vec<Difference>,
    pub resources: Vec<LiveResource>,
    pub readers: Vec<End>,
}

pub(crate) struct Case<'a> {
    pub world: &'a World<'a>,
    pub judged: Vec<Judged<'a>>,
    pub unclaimed: Vec<Unclaimed<'a>>,
}

/// Collects one rule's findings.
pub(crate) struct Verdicts<'a> {
    pub rule: &'static Rule,
    pub verdict: &'a mut Verdict,
}

impl Fleet {
    pub fn judge(&self, comparisons: &Comparisons) -> Verdict {
        let world = &World::new(self);
        let judged =
            self.stacks.iter().filter(|it| it.origin == Origin::Manifest).map(|it| Judged::of(world, it, comparisons));
        let case = Case { world, judged: judged.collect(), unclaimed: world.unclaimed(world.known_places()) };
        let mut verdict = Verdict {
            cells: case
                .judged
                .iter()
                .map(|it| it.cell(world))
                .chain(case.unclaimed.iter().map(Unclaimed::cell))
                .chain(world.once_unclaimed())
                .collect(),
            exports: world.export_states(&case.unclaimed),
            edges: world.edges(),
            ..Verdict::default()
        };
        verdict.note_gaps(&case);
        rules::check_live(&case, &mut verdict);
        verdict.unchecked.sort();
        verdict.unchecked.dedup();
        AppCause::keep_one_of_each(&mut verdict.causes);
        let mut seen = std::collections::HashSet::new();
        verdict.findings.retain(|it| seen.insert((it.repo.clone(), it.fingerprint.clone())));
        verdict
    }
}

impl Verdict {
    /// A gap is recorded with the repository whose stack it is about, so that no view of that one looks complete.
    fn note_gaps(&mut self, case: &Case<'_>) {
        let mut unknown: BTreeMap<(&String, &Option<String>, &str), Vec<&str>> = BTreeMap::new();
        for judged @ Judged { stack, comparison, .. } in &case.judged {
            if let Some(doubt) = judged.doubt_about_equality() {
                unknown.entry((&stack.repo, &stack.assembly, doubt)).or_default().push(&stack.id);
            }
            if let Err(reason) = comparison {
                unknown.entry((&stack.repo, &stack.assembly, reason)).or_default().push(&stack.id);
                let assembly = stack.assembly.as_deref().unwrap_or_default();
                let message = format!("{} cannot be compared with AWS: {reason}", stack.id);
                let cause = judged.cause(case.world);
                self.causes.extend(cause.map(|cause| AppCause::new(&stack.repo, assembly, &cause, &message)));
            }
        }
        self.unchecked.extend(unknown.into_iter().map(|((repo, assembly, cause), ids)| Unchecked {
            repo: repo.clone(),
            path: assembly.clone().unwrap_or_else(|| ".".to_owned()),
            reason: format!("{} cannot be compared with AWS: {cause}", some_of(ids, ", ")),
        }));
        for gap in case.world.placement_gaps() {
            let AppCause { repo, assembly: path, message: reason, .. } = gap.clone();
            self.unchecked.push(Unchecked { repo, path, reason });
            self.causes.push(gap);
        }
        for environment in &case.world.fleet.environments {
            match environment.failure {
                Some(_) => self.hold(environment, None, None),
                None => self.note_gaps_in(case.world, environment),
            }
        }
    }

    fn note_gaps_in(&mut self, world: &World<'_>, environment: &Environment) {
        let mut unlisted: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for export in environment.snapshot.exports.iter().filter(|it| it.importers.is_none()) {
            unlisted.entry(&export.stack_id).or_default().push(&export.name);
        }
        for stack in &environment.snapshot.stacks {
            if stack.unread.is_some() || stack.is_changing() {
                self.hold(environment, Some(&stack.name), None);
            }
            let problem = stack.detection.as_ref().and_then(|it| it.problem.as_ref());
            let reasons = [
                stack.unread.as_ref().map(|cause| format!("its template could not be read: {cause}")),
                problem.map(|it| format!("drift detection was partial: {it}")),
                unlisted.get(&*stack.id).map(|it| format!("AWS would not say who imports {}", some_of(it, ", "))),
            ];
            self.unchecked.extend(reasons.into_iter().flatten().map(|reason| Unchecked {
                repo: world.live_end(environment, &stack.name).repo.unwrap_or_else(|| environment.holder()),
                path: stack.name.clone(),
                reason,
            }));
        }
    }

    fn hold(&mut self, environment: &Environment, stack_name: Option<&str>, rule: Option<&'static str>) {
        let (account, region) = (environment.account.clone(), environment.region.clone());
        self.holds.push(Hold { account, region, stack_name: stack_name.map(str::to_owned), rule });
    }
}

impl Verdicts<'_> {
    /// A finding about a stack that an app builds. `subject` tells it from others of the same rule and stack.
    pub fn add(&mut self, stack: &Stack, subject: &str, message: String) -> &mut Finding {
        let (key, assembly) = (stack.key().unwrap_or_default(), stack.assembly.clone());
        // A committed assembly and a fresh one go by different paths, and their stacks are the same.
        let app = unplaced_path(assembly.as_deref().unwrap_or_default()).trim_end_matches("[synthesized]");
        let finding = self.push(&stack.repo, &stack.file, key, &format!("{app} {subject}"), message);
        (finding.stack, finding.assembly) = (Some(stack.id.clone()), assembly);
        finding
    }

    /// A finding about a deployed stack that no app builds.
    pub fn add_deployed(&mut self, repo: &str, environment: &Environment, name: &str, message: String) -> &mut Finding {
        self.push(repo, name, (&environment.account, &environment.region, name), "", message)
    }

    /// Keeps this rule's findings about a stack as they are.
    pub fn hold(&mut self, (account, region, name): (&str, &str, &str)) {
        let (account, region) = (account.to_owned(), region.to_owned());
        self.verdict.holds.push(Hold { account, region, stack_name: Some(name.to_owned()), rule: Some(self.rule.id) });
    }

    /// The same, and says that there is no verdict.
    pub fn withhold(&mut self, environment: &Environment, name: &str, reason: String) {
        self.hold((&environment.account, &environment.region, name));
        self.verdict.unchecked.push(Unchecked { repo: environment.holder(), path: name.to_owned(), reason });
    }

    fn push(
        &mut self,
        repo: &str,
        file: &str,
        (account, region, name): (&str, &str, &str),
        subject: &str,
        message: String,
    ) -> &mut Finding {
        self.verdict.findings.push_mut(Finding {
            stack: Some(name.to_owned()),
            account: Some(account.to_owned()),
            region: Some(region.to_owned()),
            live: Some(Box::new(Evidence { stack_name: name.to_owned(), ..Evidence::default() })),
            ..Finding::new(self.rule, repo, file, message, fingerprint(&[self.rule.id, account, region, name, subject]))
        })
    }
}

impl Finding {
    pub(crate) fn evidence_mut(&mut self) -> &mut Evidence {
        self.live.get_or_insert_default()
    }
}

impl<'a> Case<'a> {
    /// The stacks that could be compared. This rule's findings about the others are held.
    pub fn compared(&self, verdicts: &mut Verdicts<'_>) -> Vec<&Judged<'a>> {
        let (compared, others): (Vec<_>, Vec<_>) = self.judged.iter().partition(|it| it.comparison.is_ok());
        others.into_iter().filter_map(|it| it.stack.key()).for_each(|key| verdicts.hold(key));
        compared
    }
}

impl Stack {
    /// Such as `Api in 111111111111/eu-west-1`.
    pub(crate) fn located(&self) -> String {
        let (account, region, name) = self.key().unwrap_or_default();
        format!("{name} in {account}/{region}")
    }
}
