//! Which deployed stacks no app claims, and when that cannot be said.

use std::collections::BTreeSet;

use super::LiveStack;
use super::world::{Doubt, Place, World};
use crate::findings::some_of;
use crate::paths;
use crate::placement::{MatchState, StackMatch};
use crate::report::{Origin, RemovedStack, Stack, Status, may_equal};

pub struct Unclaimed<'a> {
    pub place: &'a Place<'a>,
    pub stack: &'a LiveStack,
    pub last_built: Option<&'a RemovedStack>,
    /// The apps that may own it after all.
    pub withheld_for: Option<String>,
}

impl<'a> World<'a> {
    pub(crate) fn unclaimed(&'a self, places: impl IntoIterator<Item = &'a Place<'a>>) -> Vec<Unclaimed<'a>> {
        let mut found = Vec::new();
        for place in places {
            let (account, region) = (&place.environment.account, &place.environment.region);
            let is_here = |it: &Stack| {
                may_equal(&it.account, &Some(account.clone())) && may_equal(&it.region, &Some(region.clone()))
            };
            let unplaced: Vec<&Stack> = self
                .fleet
                .stacks
                .iter()
                .filter(|it| it.key().is_none() && it.origin != Origin::Handwritten && !it.is_guessed() && is_here(it))
                .collect();
            let removed: Vec<&RemovedStack> = self.fleet.removed.iter().filter(|it| is_here(&it.stack)).collect();
            let matches_here: Vec<&StackMatch> = self
                .fleet
                .matches
                .iter()
                .filter(|found| (&found.account, &found.region) == (account, region))
                .collect();
            let suspects = [false, true].map(|has_history| self.suspects(account, has_history));
            for (&name, &stack) in &place.by_name {
                let last_built = removed.iter().copied().find(|it| it.stack.name.as_deref() == Some(name));
                // StackSets and Service Catalog deploy templates that an app carries, under names of their own.
                let is_managed = name.starts_with("StackSet-") || name.starts_with(&format!("SC-{account}-"));
                let is_cdk = last_built.is_some() || stack.outline.as_ref().is_some_and(|it| it.is_cdk);
                if !is_cdk
                    || is_managed
                    || place.is_nested(stack)
                    || stack.is_bootstrap()
                    || self.claims.contains_key(&(account, region, name))
                {
                    continue;
                }
                let namesakes = unplaced.iter().filter(|it| it.name.as_deref() == Some(name));
                let namesakes = namesakes.map(|it| format!("{}, which names no account and region", it.whereabouts()));
                let candidates = matches_here
                    .iter()
                    .filter(|found| found.name == name && found.state != MatchState::NotBuilt)
                    .map(|found| {
                        format!(
                            "{} in {}/{}, which names no account and region",
                            found.stack, found.repo, found.assembly
                        )
                    });
                let suspects = suspects[usize::from(last_built.is_some())].iter().cloned();
                let apps: indexmap::IndexSet<String> = namesakes.chain(candidates).chain(suspects).collect();
                found.push(Unclaimed {
                    place,
                    stack,
                    last_built,
                    withheld_for: (!apps.is_empty()).then(|| some_of(apps, "; ")),
                });
            }
        }
        found
    }

    /// The leftovers that go by the name of a deployed stack, or that declare one of its exports.
    pub(crate) fn leftovers_of(&self, stack: &LiveStack) -> BTreeSet<String> {
        let letters = |name: &str| name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "");
        let name = letters(&stack.name);
        // In a Stage, a template is named for the stack's path, followed by a hash.
        let is_hash = |rest: &str| rest.len() == 8 && rest.bytes().all(|digit| digit.is_ascii_hexdigit());
        let is_namesake =
            |id: &str| letters(id).strip_prefix(&name).is_some_and(|rest| rest.is_empty() || is_hash(rest));
        let by_name = self.fleet.leftovers.iter().filter(|leftover| is_namesake(&leftover.stack));
        let stale =
            self.fleet.exports.iter().filter(|export| export.by.origin.is_gone() && export.by.account.is_none());
        let by_export =
            stale.filter(|export| stack.export_names.values().any(|name| export.name.as_ref() == Some(name)));
        let places = by_name.map(|leftover| (&leftover.repo, &leftover.file));
        let places = places.chain(by_export.map(|export| (&export.by.repo, &export.by.file)));
        places.map(|(repo, file)| format!("{repo}/{file}")).collect()
    }

    /// The apps that could not be read whole and could deploy to `account`.
    ///
    /// For a stack whose last owner is known, an app that has only ever deployed elsewhere is no suspect. For a stack
    /// that was never seen, it is: the stack may come from a commit that was never synthesized.
    pub(crate) fn suspects(&self, account: &str, has_history: bool) -> Vec<String> {
        let stays_away = |repo: &str, path: &str| {
            let all = self.fleet.stacks.iter().chain(self.fleet.removed.iter().map(|it| &it.stack));
            let mut own = all
                .filter(|it| it.repo == repo && it.origin != Origin::Handwritten && paths::is_within(&it.file, path))
                .peekable();
            own.peek().is_some() && own.all(|it| it.account.as_deref().is_some_and(|own| own != account))
        };
        let lacks_stage = |doubt: &Doubt| {
            self.fleet
                .assemblies
                .iter()
                .any(|it| (&it.repo, &it.path, it.status) == (&doubt.repo, &doubt.path, Status::Incomplete))
        };
        let is_cleared = |it: &Doubt| has_history && stays_away(&it.repo, &it.path);
        let hiding = self.fleet.doubts.iter().filter(|it| lacks_stage(it) || !is_cleared(it));
        let apps: BTreeSet<_> = hiding
            .chain(self.fleet.incomplete.iter().filter(|it| !is_cleared(it)))
            .filter(|it| it.accounts.as_ref().is_none_or(|own| own.iter().any(|it| it == account)))
            .map(|it| (&it.repo, &it.path))
            .collect();
        let name = |(repo, path): (&String, &String)| if path == "." { repo.clone() } else { format!("{repo}/{path}") };
        apps.into_iter().map(|app| format!("{}, which could not be read whole", name(app))).collect()
    }
}
