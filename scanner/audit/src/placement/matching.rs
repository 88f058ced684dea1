//! Matches the stacks that lack an account or a region to deployed ones, by name and by constructs.

use std::collections::{HashMap, HashSet};

use chrono::{DateTime, Utc};

use super::{MatchState, Placeable, StackMatch, construct, names};
use crate::live::world::{Place, World};
use crate::live::{Environment, Fleet, LiveStack};
use crate::report::Status;

impl Fleet {
    /// What `self.matches` should become, given the latest scans and the latest reading of AWS.
    pub fn find_matches(&self, now: DateTime<Utc>) -> Vec<StackMatch> {
        let world = World::new(self);
        let earlier: HashMap<_, &StackMatch> = self.matches.iter().map(|found| (identity(found), found)).collect();
        let mut by_name: HashMap<&str, Vec<&Place<'_>>> = HashMap::new();
        for place in world.known_places() {
            for &name in place.by_name.keys() {
                by_name.entry(name).or_default().push(place);
            }
        }

        let mut matches = Vec::new();
        for placeable in &self.placeable {
            let places = if names::has_placeholders(&placeable.name_pattern) {
                world.known_places().collect()
            } else {
                by_name.get(placeable.name_pattern.as_str()).cloned().unwrap_or_default()
            };
            for place in places.into_iter().filter(|place| placeable.may_be_in(place.environment)) {
                let Environment { account, region, .. } = place.environment;
                for name in names::names_at(&placeable.name_pattern, account, region) {
                    let deployed = place.stack(&name).filter(|deployed| !place.is_nested(deployed));
                    let found = deployed.and_then(|deployed| compare(placeable, place.environment, deployed, now));
                    matches.extend(found.map(|found| continued(earlier.get(&identity(&found)).copied(), found)));
                }
            }
        }
        matches.extend(self.matches.iter().filter(|found| cannot_be_rechecked(&world, found)).cloned());
        matches.sort_by_cached_key(identity);
        matches.dedup_by_key(|found| identity(found));
        settle_rivals(&world, &mut matches);
        choose_default_regions(&self.placeable, &mut matches);
        matches
    }
}

type Identity = [String; 6];

fn identity(found: &StackMatch) -> Identity {
    [&found.repo, &found.assembly, &found.stack, &found.account, &found.region, &found.name].map(String::clone)
}

impl Placeable {
    fn may_be_in(&self, environment: &Environment) -> bool {
        let is_allowed = self.accounts.as_ref().is_none_or(|accounts| accounts.contains(&environment.account));
        let fits_account = self.account.as_ref().is_none_or(|account| *account == environment.account);
        let fits_region = self.region.as_ref().is_none_or(|region| *region == environment.region);
        is_allowed && fits_account && (fits_region || self.may_change_region)
    }
}

/// None for a stack that the CDK did not deploy, or whose template could not be read.
fn compare(
    placeable: &Placeable,
    environment: &Environment,
    deployed: &LiveStack,
    now: DateTime<Utc>,
) -> Option<StackMatch> {
    let outline = deployed.outline.as_ref().filter(|outline| outline.is_cdk)?;
    let in_code: HashSet<&String> = placeable.constructs.iter().collect();
    let in_aws = outline.resources.iter().map(|resource| construct(&resource.logical_id, &resource.kind));
    let mut found = StackMatch {
        repo: placeable.repo.clone(),
        assembly: placeable.assembly.clone(),
        stack: placeable.stack.clone(),
        name: deployed.name.clone(),
        stack_id: deployed.id.clone(),
        account: environment.account.clone(),
        region: environment.region.clone(),
        state: MatchState::Weak,
        shared_constructs: in_aws.filter(|construct| in_code.contains(construct)).count(),
        code_constructs: in_code.len(),
        deployed_constructs: outline.resources.len(),
        rivals: Vec::new(),
        default_region: environment.region.clone(),
        found_at: now,
    };
    if found.is_strong() {
        found.state = MatchState::Placed;
    }
    Some(found)
}

/// A stack stays where it was placed, however much its code changes, until the deployed stack is replaced.
fn continued(earlier: Option<&StackMatch>, found: StackMatch) -> StackMatch {
    match earlier.filter(|earlier| earlier.state == MatchState::Placed && earlier.stack_id == found.stack_id) {
        Some(earlier) => StackMatch { state: MatchState::Placed, found_at: earlier.found_at, ..found },
        None => found,
    }
}

/// Whether the code or the deployed stack cannot be read just now, so that an earlier match stands.
fn cannot_be_rechecked(world: &World<'_>, found: &StackMatch) -> bool {
    let Some(place) = world.places.get(&(found.account.as_str(), found.region.as_str())) else { return false };
    let is_deployed_unread = place.environment.failure.is_some()
        || place.stack(&found.name).is_some_and(|deployed| deployed.outline.is_none());
    let is_code_unread = world.assembly(&found.repo, &found.assembly).is_some_and(|row| row.status != Status::Ok)
        && !world.fleet.placeable.iter().any(|placeable| is_of(placeable, found));
    is_deployed_unread || is_code_unread
}

fn is_of(placeable: &Placeable, found: &StackMatch) -> bool {
    (&placeable.repo, &placeable.assembly, &placeable.stack) == (&found.repo, &found.assembly, &found.stack)
}

/// An app that names the environment wins over any match, a strong match over a weak one, and equals cancel out.
fn settle_rivals(world: &World<'_>, matches: &mut [StackMatch]) {
    let before = matches.to_vec();
    let mut contenders: HashMap<_, Vec<&StackMatch>> = HashMap::new();
    for found in before.iter().filter(|found| matches!(found.state, MatchState::Placed | MatchState::Ambiguous)) {
        contenders.entry(found.key()).or_default().push(found);
    }
    for (found, own) in matches.iter_mut().zip(&before) {
        let claims = world.claims.get(&own.key()).into_iter().flatten();
        let explicit = claims.filter(|stack| world.assembly_of(stack).is_some_and(|row| row.placement.is_none()));
        let claimants: Vec<String> = explicit.map(|stack| stack.whereabouts()).collect();
        let others = contenders.get(&own.key()).into_iter().flatten().filter(|other| **other != own);
        let rivals: Vec<String> = others
            .filter(|other| other.is_strong() || !own.is_strong())
            .map(|other| format!("{} in {}/{}", other.stack, other.repo, other.assembly))
            .collect();
        if !claimants.is_empty() {
            (found.state, found.rivals) = (MatchState::Claimed, claimants);
        } else if own.state == MatchState::Placed && !rivals.is_empty() {
            (found.state, found.rivals) = (MatchState::Ambiguous, rivals);
        }
    }
}

/// A stack that names its own region, such as one for CloudFront's certificates, was deployed together with the stacks
/// that follow the default region. It must be built with their default, or its references to them would differ.
fn choose_default_regions(placeable: &[Placeable], matches: &mut [StackMatch]) {
    let own_regions: HashSet<_> = placeable
        .iter()
        .filter_map(|stack| Some((&stack.repo, &stack.assembly, &stack.stack, stack.region.as_ref()?)))
        .collect();
    let names_its_region =
        |found: &StackMatch| own_regions.contains(&(&found.repo, &found.assembly, &found.stack, &found.region));
    let app_in_account = |found: &StackMatch| [&found.repo, &found.assembly, &found.account].map(String::clone);

    let mut defaults: HashMap<[String; 3], Vec<String>> = HashMap::new();
    for found in matches.iter().filter(|found| found.state == MatchState::Placed && !names_its_region(found)) {
        defaults.entry(app_in_account(found)).or_default().push(found.default_region.clone());
    }
    for found in matches.iter_mut().filter(|found| names_its_region(found)) {
        let regions = defaults.get(&app_in_account(found)).filter(|regions| !regions.contains(&found.region));
        found.default_region = regions.and_then(|regions| regions.iter().min()).unwrap_or(&found.region).clone();
    }
}

#[cfg(test)]
mod tests;
