//! The truth about every export: what the code says of it, held against what AWS does.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::claims::Unclaimed;
use super::links::Link;
use super::world::{Place, World};
use super::{LiveExport, LiveStack, Target};
use crate::findings::some_of;
use crate::report::{Export, Origin, Party, Stack};
use crate::word_enum;

word_enum!(LiveState {
    InUse = "in-use",
    Unused = "unused",
    /// Gone from the code, and still in AWS.
    Lingering = "lingering",
    /// Gone from both.
    Dead = "dead",
    NotYetDeployed = "not-yet-deployed",
    Unknown = "unknown",
});

/// The verdict on one row of `exports`.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct ExportState {
    #[serde(flatten)]
    pub export: Export,
    pub live_reason: String,
}

type State = (LiveState, String);

impl<'a> World<'a> {
    /// A state for each export of the code, and a new row for each that only AWS knows of.
    pub(crate) fn export_states(&'a self, unclaimed: &[Unclaimed<'a>]) -> Vec<ExportState> {
        let with = |export: Export, (live, live_reason): State| ExportState {
            export: Export { live: Some(live), ..export },
            live_reason,
        };
        let (mut shown, mut states) = (HashSet::new(), Vec::new());
        let mut siblings: HashMap<_, BTreeSet<_>> = HashMap::new();
        self.fleet
            .stacks
            .iter()
            .for_each(|it| _ = siblings.entry((&it.repo, &it.assembly)).or_default().insert((&it.account, &it.region)));
        for export in &self.fleet.exports {
            let by = &export.by;
            // A leftover's file does not say where it was deployed, but it was probably beside the app's other stacks.
            let beside =
                siblings.get(&(&by.repo, &by.assembly)).filter(|_| by.origin.is_gone() && by.account.is_none());
            let environments = beside.cloned().unwrap_or_else(|| BTreeSet::from([(&by.account, &by.region)]));
            let places: Vec<Result<&Place<'_>, String>> =
                environments.into_iter().map(|(account, region)| self.place(account, region)).collect();
            let found = export
                .name
                .as_deref()
                .and_then(|name| places.iter().flatten().find_map(|place| self.own_export(place, name, by)));
            shown.extend(found.map(|(place, live, _)| (place.environment.label(), &live.name)));
            let state = match (found, places.into_iter().find_map(Result::err)) {
                _ if export.name.is_none() => {
                    (LiveState::Unknown, "its name cannot be worked out from the template".to_owned())
                }
                (Some((place, live, stack)), _) if by.origin.is_gone() => self.lingering(place, live, stack),
                (Some((place, live, stack)), _) => self.usage(place, live, stack),
                _ if by.origin == Origin::Handwritten => {
                    (LiveState::Unknown, "nothing says where a hand-written template is deployed".to_owned())
                }
                (None, Some(cause)) => (LiveState::Unknown, cause),
                (None, None) if by.origin.is_gone() => {
                    (LiveState::Dead, "its stack does not export it in AWS either".to_owned())
                }
                (None, None) => self.undeployed(export),
            };
            states.push(with(export.clone(), state));
        }
        for place in self.known_places() {
            let environment = place.environment;
            for live in
                environment.snapshot.exports.iter().filter(|it| !shown.contains(&(environment.label(), &it.name)))
            {
                let Some(&stack) = place.by_id.get(&*live.stack_id).filter(|it| !it.is_bootstrap()) else { continue };
                let root = place.root_of(stack);
                let owner = self
                    .claims
                    .get(&(&*environment.account, &*environment.region, &*root.name))
                    .and_then(|it| it.first());
                let doubt = match (owner, unclaimed.iter().find(|it| it.stack.id == root.id)) {
                    (Some(owner), _) if owner.declared().links.unnamed_exports.is_empty() => {
                        Some(self.doubt_about(owner))
                    }
                    (None, None) if root.outline.is_none() => {
                        Some(Some("its stack's template could not be read".to_owned()))
                    }
                    (None, Some(it)) => {
                        Some(it.withheld_for.as_ref().map(|apps| format!("its stack may belong to {apps}")))
                    }
                    _ => None,
                };
                let state = match doubt {
                    Some(None) => self.lingering(place, live, stack),
                    Some(Some(cause)) => (LiveState::Unknown, format!("no app is known to export it, but {cause}")),
                    None => self.usage(place, live, stack),
                };
                let stale = state.0 == LiveState::Lingering;
                let key = offer_of(stack, &live.name).and_then(|it| it.key).unwrap_or_default();
                let stale_reason =
                    stale.then(|| format!("no app exports it, but the deployed stack {} does", root.name));
                states.push(with(
                    Export {
                        name: Some(live.name.clone()),
                        key,
                        stale,
                        stale_reason,
                        live: None,
                        by: Party::deployed(environment, &root.name),
                    },
                    state,
                ));
            }
        }
        states
    }

    /// The export of this name, if the stack that `by` describes is the one that exports it.
    fn own_export(
        &self,
        place: &'a Place<'a>,
        name: &str,
        by: &Party,
    ) -> Option<(&'a Place<'a>, &'a LiveExport, &'a LiveStack)> {
        let live = *place.exports.get(name)?;
        let stack = *place.by_id.get(&*live.stack_id)?;
        let (root, environment) = (&place.root_of(stack).name, place.environment);
        // A leftover's stack name is a guess, so any stack counts whose code does not export the name.
        let mut offers = self.offers.get(&Target::Export { name: name.to_owned() }).into_iter().flatten();
        let is_current = offers.any(|(it, _)| it.key() == Some((&environment.account, &environment.region, root)));
        let is_guess = by.origin == Origin::Leftover || (by.origin == Origin::Removed && by.account.is_none());
        let is_own = if is_guess { !is_current } else { by.stack_name.as_ref() == Some(root) };
        is_own.then_some((place, live, stack))
    }

    fn lingering(&self, place: &Place<'a>, live: &LiveExport, stack: &LiveStack) -> State {
        let reason = format!(
            "{} still exports it in {}, and {}",
            stack.name,
            place.environment.label(),
            self.usage(place, live, stack).1
        );
        (LiveState::Lingering, reason)
    }

    fn usage(&self, place: &Place<'a>, live: &LiveExport, stack: &LiveStack) -> State {
        let Some(importers) = &live.importers else {
            return (LiveState::Unknown, "AWS would not say who imports it".to_owned());
        };
        if !importers.is_empty() {
            let readers: BTreeSet<_> = importers.iter().map(|name| self.live_end(place.environment, name)).collect();
            return (LiveState::InUse, format!("it is imported by {}", some_of(readers, ", ")));
        }
        let own = offer_of(stack, &live.name);
        let own = own.as_ref();
        let twins =
            stack.links().offers.iter().filter(|it| {
                matches!(it.target, Target::Output { .. }) && own.is_some_and(|own| own.value == it.value)
            });
        let (same_output, other_outputs): (Vec<&Link>, Vec<&Link>) =
            twins.partition(|it| own.is_some_and(|own| own.key == it.key));
        let readers = |outputs: Vec<&Link>| some_of(outputs.into_iter().flat_map(|it| self.live_readers(it)), ", ");
        let coming = some_of(own.map(|it| self.code_readers(it)).unwrap_or_default(), ", ");
        match (readers(same_output), readers(other_outputs)) {
            (names, _) if !names.is_empty() => (
                LiveState::InUse,
                format!("nothing imports it, but {names} reads its output with `Fn::GetStackOutput`"),
            ),
            (_, names) if !names.is_empty() => (
                LiveState::Unused,
                format!("it is transitional: {names} now reads the same value with `Fn::GetStackOutput`"),
            ),
            _ if !coming.is_empty() => {
                (LiveState::Unused, format!("no deployed stack imports it yet, but the code of {coming} does"))
            }
            _ => (LiveState::Unused, "no deployed stack imports it".to_owned()),
        }
    }

    fn undeployed(&self, export: &Export) -> State {
        let target = Target::Export { name: export.name.clone().unwrap_or_default() };
        let own = self
            .offers
            .get(&target)
            .into_iter()
            .flatten()
            .find(|(stack, link)| stack.repo == export.by.repo && link.file == export.by.file);
        match own {
            Some((_, link)) if link.is_conditional => {
                (LiveState::Unknown, "it is not in AWS, and a condition may keep it so".to_owned())
            }
            Some((stack, _)) if let Some(cause) = self.doubt_about(stack) => {
                (LiveState::Unknown, format!("it is not in AWS, and {cause}"))
            }
            _ => (LiveState::NotYetDeployed, "its stack does not export it in AWS".to_owned()),
        }
    }
}

fn offer_of(stack: &LiveStack, export: &str) -> Option<Link> {
    stack.offers().into_iter().find(|it| matches!(&it.target, Target::Export { name } if name == export))
}

impl Party {
    pub(crate) fn of_stack(stack: &Stack) -> Self {
        Self {
            repo: stack.repo.clone(),
            file: stack.file.clone(),
            line: None,
            assembly: stack.assembly.clone(),
            stack: stack.id.clone(),
            stack_name: stack.name.clone(),
            account: stack.account.clone(),
            region: stack.region.clone(),
            origin: stack.origin,
            evidence: None,
            is_in_first_place: false,
            is_unselected: false,
        }
    }

    fn deployed(environment: &super::Environment, stack: &str) -> Self {
        let (line, assembly, evidence, is_unselected) = Default::default();
        Self {
            repo: environment.holder(),
            file: stack.to_owned(),
            stack: stack.to_owned(),
            stack_name: Some(stack.to_owned()),
            account: Some(environment.account.clone()),
            region: Some(environment.region.clone()),
            origin: Origin::Deployed,
            line,
            assembly,
            evidence,
            is_in_first_place: false,
            is_unselected,
        }
    }
}
