//! Finds where the stacks that name no account or region are deployed.
//!
//! A scan records such stacks as `Placeable`. A drift pass matches them to deployed stacks. The next scan builds the app
//! once for each `Place` that was found, and moves each stack into an assembly of that place.

mod matching;
mod names;
mod split;

use std::sync::LazyLock;

use chrono::{DateTime, Utc};
use regex::Regex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use split::split_by_place;

use crate::assembly::Assembly;
use crate::report::Stack;
use crate::word_enum;

static PLACE_SUFFIX: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"@[0-9]{12},[a-z0-9-]+$").expect("a valid pattern"));

/// An account and a region for stacks that name none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Placement {
    pub account: Option<String>,
    pub region: Option<String>,
}

/// A stack that lacks an account or a region, with what is needed to recognize it in AWS.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Placeable {
    pub repo: String,
    /// The assembly that the app gives when it is not told where it is deployed.
    pub assembly: String,
    pub stack: String,
    /// CloudFormation's name, with a placeholder wherever the app may have put its account or region.
    pub name_pattern: String,
    pub account: Option<String>,
    pub region: Option<String>,
    /// Whether the region may only be what the app falls back to without `CDK_DEFAULT_REGION`.
    pub may_change_region: bool,
    /// The logical id and the type of each resource. The CDK derives a logical id from the construct's path.
    pub constructs: Vec<String>,
    /// The only accounts that the operator says the repository deploys to.
    #[serde(default, skip_serializing)]
    pub accounts: Option<Vec<String>>,
}

word_enum!(
    /// What a deployed stack of the right name is taken for.
    MatchState {
        Placed = "placed",
        /// The two have too few constructs in common.
        Weak = "weak",
        /// A stack of another app matches it as well.
        Ambiguous = "ambiguous",
        /// An app that names this account and region builds it.
        Claimed = "claimed",
    }
);

/// A deployed stack that a `Placeable` may be, with the evidence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StackMatch {
    pub repo: String,
    /// The assembly that the app gives when it is not told where it is deployed.
    pub assembly: String,
    pub stack: String,
    /// The deployed stack's name, and CloudFormation's id for it.
    pub name: String,
    pub stack_id: String,
    pub account: String,
    pub region: String,
    pub state: MatchState,
    /// How many constructs both have, the code has, and the deployed stack has.
    pub shared_constructs: usize,
    pub code_constructs: usize,
    pub deployed_constructs: usize,
    /// For an ambiguous or claimed match, the other stacks that want it.
    pub rivals: Vec<String>,
    /// The region that the app is told, which differs from `region` for a stack that names its own.
    pub default_region: String,
    pub found_at: DateTime<Utc>,
}

/// An account and a region for which an app is built, and the stacks that are expected there.
pub struct Place<'a> {
    pub placement: Placement,
    matches: Vec<&'a StackMatch>,
}

/// What is known of how an assembly was made.
#[derive(Clone, Copy)]
pub(crate) enum Provenance<'a> {
    Disk,
    Synthesized { stand_in: &'a Placement, reads_default_environment: bool },
}

impl Placement {
    pub fn check_account(text: &str) -> Result<(), String> {
        let is_valid = text.len() == 12 && text.bytes().all(|byte| byte.is_ascii_digit());
        if is_valid { Ok(()) } else { Err(format!("`{text}` is not an account id, which has 12 digits")) }
    }

    pub fn check_region(text: &str) -> Result<(), String> {
        let is_valid = text.matches('-').count() >= 2
            && text.ends_with(|last: char| last.is_ascii_digit())
            && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        if is_valid { Ok(()) } else { Err(format!("`{text}` is not a region such as eu-west-1")) }
    }

    /// Fills in what this one leaves open.
    pub fn or(&self, other: &Self) -> Self {
        Self {
            account: self.account.clone().or_else(|| other.account.clone()),
            region: self.region.clone().or_else(|| other.region.clone()),
        }
    }

    pub fn is_mentioned_in(&self, text: &str) -> bool {
        self.parts().any(|part| text.contains(part))
    }

    /// Whichever of the account and the region it has, with `separator` between them.
    pub fn joined(&self, separator: &str) -> String {
        self.parts().collect::<Vec<_>>().join(separator)
    }

    fn parts(&self) -> impl Iterator<Item = &str> {
        self.account.iter().chain(&self.region).map(String::as_str)
    }
}

/// The path of an assembly without the place that it was built for.
pub fn unplaced_path(assembly: &str) -> &str {
    PLACE_SUFFIX.find(assembly).map_or(assembly, |suffix| &assembly[..suffix.start()])
}

impl<'a> Place<'a> {
    /// The places of one assembly, in the order in which they were found.
    pub fn all_of(assembly: &str, matches: &'a [StackMatch]) -> Vec<Self> {
        let mut placed: Vec<&StackMatch> =
            matches.iter().filter(|found| found.assembly == assembly && found.state == MatchState::Placed).collect();
        placed.sort_by_key(|found| (found.found_at, &found.account, &found.default_region));
        let mut places: Vec<Self> = Vec::new();
        for found in placed {
            let placement =
                Placement { account: Some(found.account.clone()), region: Some(found.default_region.clone()) };
            match places.iter_mut().find(|place| place.placement == placement) {
                Some(place) => place.matches.push(found),
                None => places.push(Self { placement, matches: vec![found] }),
            }
        }
        places
    }

    /// Such as `cdk.out@111111111111,eu-west-1`.
    pub fn path_of(&self, assembly: &str) -> String {
        format!("{assembly}@{}", self.placement.joined(","))
    }

    fn match_of(&self, stack: &Stack) -> Option<&'a StackMatch> {
        self.matches.iter().copied().find(|found| stack.key() == Some(found.key()))
    }
}

impl StackMatch {
    pub(crate) fn key(&self) -> (&str, &str, &str) {
        (&self.account, &self.region, &self.name)
    }

    /// For a match that places its stack, all of it that a scan depends on.
    pub fn as_scan_input(&self) -> Option<[String; 7]> {
        let Self { repo, assembly, stack, name, account, region, default_region, .. } = self;
        let parts = [repo, assembly, stack, name, account, region, default_region];
        (self.state == MatchState::Placed).then(|| parts.map(String::clone))
    }

    /// Why it has its state, as the rest of a sentence about the deployed stack.
    pub fn evidence(&self) -> String {
        let shared = format!(
            "has {} of the code's {} constructs, and {} others",
            self.shared_constructs,
            self.code_constructs,
            self.deployed_constructs - self.shared_constructs
        );
        let rivals = crate::findings::some_of(&self.rivals, ", ");
        match self.state {
            MatchState::Placed if self.is_strong() => shared,
            MatchState::Placed => format!("{shared}, and matched better when it was first found"),
            MatchState::Weak => format!("{shared}, which is too little to tell"),
            MatchState::Ambiguous => format!("{shared}, but also matches {rivals}"),
            MatchState::Claimed => format!("{shared}, but is built by {rivals}"),
        }
    }

    pub(crate) fn describe(&self) -> String {
        format!("{} in {}/{} {}", self.name, self.account, self.region, self.evidence())
    }

    /// More than half of the constructs on each side must be on the other too.
    fn is_strong(&self) -> bool {
        2 * self.shared_constructs > self.code_constructs.max(self.deployed_constructs)
    }
}

impl Placeable {
    /// Whether it could have the name of `placed`, once it is built for the account and region of that stack.
    pub(crate) fn may_become(&self, placed: &Stack) -> bool {
        placed.key().is_some_and(|(account, region, name)| {
            names::names_at(&self.name_pattern, account, region).iter().any(|candidate| candidate == name)
        })
    }

    pub(crate) fn all_in(repo: &str, assembly: &Assembly, provenance: Provenance<'_>) -> Vec<Self> {
        let mut all = Vec::new();
        for stack in assembly.stacks.iter().filter(|stack| stack.account.is_none() || stack.region.is_none()) {
            let resources = stack.templates.iter().take(1).flat_map(|member| &member.template.resources);
            let constructs = resources
                .filter(|(_, resource)| &*resource.kind != "AWS::CDK::Metadata")
                .map(|(logical_id, resource)| construct(logical_id, &resource.kind));
            let (name_pattern, may_change_region) = match provenance {
                Provenance::Disk => (stack.name.clone(), false),
                Provenance::Synthesized { stand_in, reads_default_environment } => {
                    (names::pattern_of(&stack.name, stand_in), reads_default_environment)
                }
            };
            all.push(Self {
                repo: repo.to_owned(),
                assembly: assembly.path.clone(),
                stack: stack.id.clone(),
                name_pattern,
                account: stack.account.clone(),
                region: stack.region.clone(),
                may_change_region,
                constructs: constructs.collect(),
                accounts: None,
            });
        }
        all
    }
}

fn construct(logical_id: &str, resource_type: &str) -> String {
    format!("{logical_id} {resource_type}")
}
