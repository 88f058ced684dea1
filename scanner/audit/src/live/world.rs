//! The recorded fleet and what was read from AWS, indexed for the rules.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::Deserialize;

use super::links::{Link, Links};
use super::{Declared, Environment, LiveExport, LiveStack, Member, Pair, Target, pairs_of};
use crate::lookups::{Answer, Answers, DummyValues};
use crate::placement::{Placeable, StackMatch, unplaced_path};
use crate::report::{AssemblyRow, Export, Origin, RemovedStack, Stack, Status};

/// Pushed assemblies and integration tests' snapshots must be left out.
#[derive(Default)]
pub struct Fleet {
    pub assemblies: Vec<AssemblyRow>,
    pub stacks: Vec<Stack>,
    pub removed: Vec<RemovedStack>,
    pub exports: Vec<Export>,
    pub doubts: Vec<Doubt>,
    /// With dummy values for its lookups, an app may build other stacks than it would with the real ones.
    pub incomplete: Vec<Doubt>,
    pub environments: Vec<Environment>,
    pub placeable: Vec<Placeable>,
    pub matches: Vec<StackMatch>,
    pub answers: Vec<Answer>,
    pub leftovers: Vec<Leftover>,
}

/// A template that an app no longer builds, even if it has since been deleted.
#[derive(Deserialize)]
pub struct Leftover {
    pub repo: String,
    pub file: String,
    /// The stack's id, or what its file name suggests.
    pub stack: String,
}

/// Somewhere that may hold stacks which the record does not show.
#[derive(Deserialize)]
pub struct Doubt {
    pub repo: String,
    /// `.` for a repository whose scan failed or is still to come.
    pub path: String,
    /// The only accounts that the operator says it deploys to.
    pub accounts: Option<Vec<String>>,
}

/// An account, a region and a stack name.
pub(crate) type Key<'a> = (&'a str, &'a str, &'a str);

pub(crate) struct World<'a> {
    pub fleet: &'a Fleet,
    pub claims: BTreeMap<Key<'a>, Vec<&'a Stack>>,
    pub places: BTreeMap<(&'a str, &'a str), Place<'a>>,
    assemblies: HashMap<(&'a str, &'a str), &'a AssemblyRow>,
    /// By repository and unplaced assembly.
    matches: HashMap<(&'a str, &'a str), Vec<&'a StackMatch>>,
    pub answers: Answers<'a>,
    pub offers: HashMap<&'a Target, Vec<(&'a Stack, &'a Link)>>,
    pub reads: HashMap<&'a Target, Vec<(&'a Stack, &'a Link)>>,
    /// Also from environments that cannot be read now, since a reader that was there probably still is.
    pub live_reads: HashMap<&'a Target, Vec<(&'a Environment, &'a LiveStack, &'a Link)>>,
}

/// One environment, indexed.
pub(crate) struct Place<'a> {
    pub environment: &'a Environment,
    pub by_name: BTreeMap<&'a str, &'a LiveStack>,
    pub by_id: HashMap<&'a str, &'a LiveStack>,
    pub exports: HashMap<&'a str, &'a LiveExport>,
    parents: HashMap<&'a str, &'a str>,
}

impl Fleet {
    /// Every app that could deploy to `account` and cannot be read whole.
    pub fn possible_owners(&self, account: &str) -> Vec<String> {
        World::new(self).suspects(account, false)
    }

    /// The comparisons that `judge` will need.
    pub fn pairs(&self) -> BTreeSet<Pair> {
        let world = World::new(self);
        let of_stack = |stack: &Stack| {
            let (place, live) = world.deployed(stack)?;
            Some(
                pairs_of(&stack.declared().templates, &place.templates(live).ok()?, world.is_audit_only(stack))
                    .collect::<Vec<_>>(),
            )
        };
        self.stacks.iter().filter_map(of_stack).flatten().collect()
    }
}

impl Stack {
    pub(crate) fn declared(&self) -> &Declared {
        static NOTHING: std::sync::LazyLock<Declared> = std::sync::LazyLock::new(Declared::default);
        self.declared.as_deref().unwrap_or(&NOTHING)
    }

    /// Where it is deployed, if a manifest says so in full.
    pub(crate) fn key(&self) -> Option<Key<'_>> {
        Some((self.account.as_deref()?, self.region.as_deref()?, self.name.as_deref()?))
            .filter(|_| self.origin == Origin::Manifest && !self.is_guessed())
    }

    pub(crate) fn is_guessed(&self) -> bool {
        self.declared().is_guessed
    }

    /// Whether nothing but unanswered lookups keeps its assembly from being whole.
    pub fn lacks_only_answers(&self) -> bool {
        self.declared().dummy_values.is_some()
    }

    pub(crate) fn reason_for_dummy_values(&self) -> Option<String> {
        match &self.declared().dummy_values {
            Some(DummyValues::Here(reason)) => Some(reason.clone()),
            _ => None,
        }
    }

    pub(crate) fn whereabouts(&self) -> String {
        format!("{} in {}/{}", self.id, self.repo, self.assembly.as_deref().unwrap_or_default())
    }
}

impl LiveStack {
    pub(crate) fn links(&self) -> &Links {
        static NONE: Links = Links { offers: Vec::new(), reads: Vec::new(), unnamed_exports: Vec::new() };
        self.outline.as_ref().map_or(&NONE, |it| &it.links)
    }

    /// What it really offers. Conditions and names that depend on parameters are settled by what AWS reports.
    pub(crate) fn offers(&self) -> Vec<Link> {
        let mut offers = Vec::new();
        for link in &self.links().offers {
            match &link.target {
                Target::Output { key, .. } if self.outputs.contains_key(key) => {
                    offers.extend(
                        self.export_names
                            .get(key)
                            .map(|name| Link { target: Target::Export { name: name.clone() }, ..link.clone() }),
                    );
                    offers.push(link.clone());
                }
                Target::Parameter { .. } => offers.push(link.clone()),
                _ => {}
            }
        }
        offers
    }

    pub(crate) fn is_bootstrap(&self) -> bool {
        self.outline.as_ref().is_some_and(|it| it.is_bootstrap)
    }
}

impl<'a> World<'a> {
    pub fn new(fleet: &'a Fleet) -> Self {
        let places = fleet.environments.iter().map(|it| ((&*it.account, &*it.region), Place::new(it))).collect();
        let assemblies = fleet.assemblies.iter().map(|it| ((&*it.repo, &*it.path), it)).collect();
        let (claims, offers, reads, live_reads) = Default::default();
        let answers = Answers::new(&fleet.answers);
        let mut world =
            Self { fleet, places, assemblies, matches: HashMap::new(), answers, claims, offers, reads, live_reads };
        for found in &fleet.matches {
            world.matches.entry((&found.repo, &found.assembly)).or_default().push(found);
        }
        for stack in &fleet.stacks {
            stack.key().into_iter().for_each(|key| world.claims.entry(key).or_default().push(stack));
            let links = &stack.declared().links;
            links.offers.iter().for_each(|link| world.offers.entry(&link.target).or_default().push((stack, link)));
            links.reads.iter().for_each(|link| world.reads.entry(&link.target).or_default().push((stack, link)));
        }
        for (environment, live) in
            fleet.environments.iter().flat_map(|it| it.snapshot.stacks.iter().map(move |live| (it, live)))
        {
            let reads = live.links().reads.iter().filter(|_| live.status != "ROLLBACK_COMPLETE");
            reads.for_each(|link| world.live_reads.entry(&link.target).or_default().push((environment, live, link)));
        }
        world
    }

    /// An environment that was read, or why there is no knowing.
    pub fn place(&self, account: &Option<String>, region: &Option<String>) -> Result<&Place<'a>, String> {
        let unplaced = "it names no account and region. Set them in a [[repo.app]], and scan again";
        let (account, region) = account.as_deref().zip(region.as_deref()).ok_or(unplaced)?;
        let found = self.places.iter().find(|(key, _)| **key == (account, region)).map(|(_, place)| place);
        let place = found.ok_or_else(|| format!("no [[account]] covers {account}/{region}"))?;
        place
            .environment
            .failure
            .as_ref()
            .map_or(Ok(place), |cause| Err(format!("{account}/{region} could not be read: {cause}")))
    }

    pub fn known_places(&self) -> impl Iterator<Item = &Place<'a>> {
        self.places.values().filter(|it| it.environment.failure.is_none())
    }

    pub fn deployed(&self, stack: &Stack) -> Option<(&Place<'a>, &'a LiveStack)> {
        let place = self.place(&stack.account, &stack.region).ok()?;
        Some((place, place.stack(stack.key()?.2)?))
    }

    pub fn assembly_of(&self, stack: &Stack) -> Option<&'a AssemblyRow> {
        self.assembly(&stack.repo, stack.assembly.as_deref()?)
    }

    pub fn assembly(&self, repo: &str, path: &str) -> Option<&'a AssemblyRow> {
        self.assemblies.get(&(repo, path)).copied()
    }

    /// For a stack that is placed, the match that placed it. For one that lacks a place, its candidates.
    pub fn matches_of(&self, stack: &Stack) -> Vec<&'a StackMatch> {
        let assembly = unplaced_path(stack.assembly.as_deref().unwrap_or_default());
        let of_app = self.matches.get(&(stack.repo.as_str(), assembly)).into_iter().flatten().copied();
        of_app.filter(|found| stack.key().map_or(found.stack == stack.id, |key| key == found.key())).collect()
    }

    pub fn is_audit_only(&self, stack: &Stack) -> bool {
        self.assembly_of(stack).is_some_and(|it| it.audit_only)
    }

    /// Why the record of a stack may not be what its app builds today.
    pub fn doubt_about(&self, stack: &Stack) -> Option<String> {
        self.doubt_about_app(stack).or_else(|| stack.reason_for_dummy_values())
    }

    /// The same, leaving aside any made-up values in the stack.
    pub fn doubt_about_app(&self, stack: &Stack) -> Option<String> {
        if self.fleet.doubts.iter().any(|it| it.repo == stack.repo && it.path == ".") {
            return Some(format!("the latest scan of {} failed", stack.repo));
        }
        match self.assembly_of(stack).filter(|row| row.status != Status::Ok && !stack.lacks_only_answers()) {
            Some(row) => {
                Some(format!("its app could not be read whole: {}", row.reason.as_deref().unwrap_or_default()))
            }
            None => {
                stack.declared().is_lagging.then(|| "its template is much older than the others of its app".to_owned())
            }
        }
    }
}

impl<'a> Place<'a> {
    fn new(environment: &'a Environment) -> Self {
        let stacks = || environment.snapshot.stacks.iter().filter(|it| !it.is_placeholder());
        let stated = stacks().filter_map(|it| Some((&*it.id, it.parent.as_deref()?)));
        Self {
            environment,
            by_name: stacks().map(|it| (&*it.name, it)).collect(),
            by_id: stacks().map(|it| (&*it.id, it)).collect(),
            exports: environment.snapshot.exports.iter().map(|it| (&*it.name, it)).collect(),
            parents: stated
                .chain(stacks().flat_map(|it| it.nested.values().map(|child| (&**child, &*it.id))))
                .collect(),
        }
    }

    pub fn stack(&self, name: &str) -> Option<&'a LiveStack> {
        self.by_name.get(name).copied()
    }

    pub fn is_nested(&self, stack: &LiveStack) -> bool {
        self.parents.contains_key(&*stack.id)
    }

    pub fn root_of(&self, stack: &'a LiveStack) -> &'a LiveStack {
        let upwards = std::iter::successors(Some(stack), |it| self.by_id.get(self.parents.get(&*it.id)?).copied());
        upwards.take(self.by_id.len()).last().unwrap_or(stack)
    }

    /// A stack and all that is nested in it, each after the logical ids that lead to it.
    pub fn family(&self, root: &'a LiveStack) -> Vec<(Vec<String>, &'a LiveStack)> {
        let (mut family, mut seen) = (vec![(Vec::new(), root)], HashSet::from([&root.id]));
        for next in 0.. {
            let Some((path, parent)) = family.get(next).cloned() else { break };
            let children = parent.nested.iter().filter_map(|(id, child)| {
                Some(([&path[..], std::slice::from_ref(id)].concat(), *self.by_id.get(&**child)?))
            });
            family.extend(children.filter(|(_, child)| seen.insert(&child.id)));
        }
        family
    }

    /// The logical id of a nested stack that its parent lists and that is not there.
    pub fn lost_child(&self, root: &'a LiveStack) -> Option<&'a String> {
        let mut children = self.family(root).into_iter().flat_map(|(_, it)| &it.nested);
        children.find(|(_, child)| !self.by_id.contains_key(child.as_str())).map(|it| it.0)
    }

    pub fn templates(&self, root: &'a LiveStack) -> Result<Vec<Member>, String> {
        let family = self.family(root);
        let position = |id: &String| family.iter().position(|(_, it)| it.id == *id);
        let member = |stack: &LiveStack| match &stack.outline {
            Some(outline) => {
                let children = stack.nested.iter().filter_map(|(id, child)| Some((id.clone(), position(child)?)));
                Ok(Member { hash: outline.hash.clone(), children: children.collect() })
            }
            None => Err(format!(
                "the template of {} could not be read: {}",
                stack.name,
                stack.unread.as_deref().unwrap_or_default()
            )),
        };
        family.iter().map(|(_, stack)| member(stack)).collect()
    }
}
