//! What is still unknown about an app whose stacks have been placed somewhere.
//!
//! A stack that is placed nowhere is unknown as a whole. One that is in sync in staging must not look clean while a
//! stack in production may be its copy.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{MatchState, StackMatch, unplaced_path};
use crate::findings::some_of;
use crate::live::world::World;
use crate::{AppCause, Cause, CauseKind};

impl World<'_> {
    /// Whether a scan has built the deployed stack for the app that the match proposes.
    pub(super) fn is_confirmed(&self, found: &StackMatch) -> bool {
        self.claims.get(&found.key()).into_iter().flatten().any(|stack| {
            stack.repo == found.repo && stack.assembly.as_deref().map(unplaced_path) == Some(&found.assembly)
        })
    }

    pub(crate) fn placement_gaps(&self) -> Vec<AppCause> {
        // Each app's gaps are recorded with its first assembly.
        let mut assemblies: BTreeMap<(&str, &str), &str> = BTreeMap::new();
        for row in &self.fleet.assemblies {
            let first = assemblies.entry((&row.repo, unplaced_path(&row.path))).or_insert(&row.path);
            *first = row.path.as_str().min(first);
        }
        let unplaced = self.fleet.stacks.iter().filter(|stack| stack.key().is_none());
        let unplaced: HashSet<_> =
            unplaced.map(|stack| (stack.repo.as_str(), stack.assembly.as_deref(), stack.id.as_str())).collect();
        let is_unplaced = |repo: &str, assembly: &str, id: &str| unplaced.contains(&(repo, Some(assembly), id));
        let gap = |repo: &str, assembly: &str, cause: Cause, message: String| {
            Some(AppCause::new(repo, assemblies.get(&(repo, assembly))?, &cause, &message))
        };

        let mut gaps = Vec::new();
        for found in self.fleet.matches.iter().filter(|found| found.state != MatchState::NotBuilt) {
            if !self.claims.contains_key(&found.key()) && !is_unplaced(&found.repo, &found.assembly, &found.stack) {
                let message = format!("{} may have a copy that is not compared: {}", found.stack, found.describe());
                gaps.extend(gap(&found.repo, &found.assembly, CauseKind::PlacementUncertain.into(), message));
            }
        }

        let unread: Vec<_> =
            self.fleet.environments.iter().filter(|environment| environment.failure.is_some()).collect();
        let mut unsearched: BTreeMap<(&str, &str), BTreeSet<String>> = BTreeMap::new();
        for stack in self.fleet.placeable.iter().filter(|stack| stack.is_open()) {
            if !is_unplaced(&stack.repo, &stack.assembly, &stack.stack) {
                let possible = unread.iter().filter(|environment| stack.may_be_in(environment));
                let labels = unsearched.entry((&stack.repo, &stack.assembly)).or_default();
                labels.extend(possible.map(|environment| environment.label()));
            }
        }
        for ((repo, assembly), labels) in unsearched {
            let Some(first) = labels.first() else { continue };
            let message = format!("its stacks may also be in {}, which could not be read", some_of(&labels, ", "));
            gaps.extend(gap(repo, assembly, Cause::about(CauseKind::EnvironmentUnreadable, first), message));
        }
        gaps
    }
}
