//! Which differences between two pieces of text do not count.

use std::sync::LazyLock;

use regex::{Captures, Regex, RegexBuilder};

use super::normal::as_aws_returns;

static ASSET_HASH: LazyLock<Regex> = LazyLock::new(|| Regex::new("[0-9a-f]{64}").expect("a valid pattern"));
/// A Lambda version's logical id ends in a hash of the function, and so of its asset.
static VERSION_HASH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("(CurrentVersion[0-9A-F]{8})[0-9a-f]{32}").expect("a valid pattern"));
static PATH_HASH: LazyLock<Regex> = LazyLock::new(|| Regex::new("[0-9A-F]{8}").expect("a valid pattern"));

pub enum Lens {
    /// Code on the left, and what AWS returns on the right. With bundling skipped, asset hashes mean nothing.
    Deployed { masks_assets: bool },
    /// Two copies of a stack.
    Copies(Tokens, Tokens),
}

/// The names that one copy of a stack has because of where it is.
pub struct Tokens(Vec<(Regex, &'static str)>);

impl Lens {
    /// The left text as it would be if the two were the same.
    pub(super) fn left(&self, text: &str) -> String {
        match self {
            Self::Deployed { .. } => self.right(&as_aws_returns(text)),
            Self::Copies(left, _) => left.replace_in(text),
        }
    }

    pub(super) fn right(&self, text: &str) -> String {
        match self {
            Self::Deployed { masks_assets: true } => {
                VERSION_HASH.replace_all(&ASSET_HASH.replace_all(text, "*"), "$1").into_owned()
            }
            Self::Deployed { .. } => text.to_owned(),
            Self::Copies(_, right) => right.replace_in(text),
        }
    }
}

impl Tokens {
    /// `stages` are the words for where it is, such as its Stage's name and its account's.
    pub fn new(account: Option<&str>, region: Option<&str>, stages: &[&str]) -> Self {
        let mut stages = stages.to_vec();
        stages.sort_by_key(|it| std::cmp::Reverse(it.len()));
        let compact = region.map(|it| it.replace('-', ""));
        let named = account
            .map(|it| (it, "{account}"))
            .into_iter()
            .chain(region.into_iter().chain(compact.as_deref()).map(|it| (it, "{region}")));
        let named = named.chain(stages.into_iter().map(|it| (it, "{stage}"))).filter(|(name, _)| !name.is_empty());
        Self(
            named
                .filter_map(|(name, mark)| {
                    Some((RegexBuilder::new(&regex::escape(name)).case_insensitive(true).build().ok()?, mark))
                })
                .collect(),
        )
    }

    fn replace_in(&self, text: &str) -> String {
        let mut result = text.to_owned();
        for (pattern, mark) in &self.0 {
            // `Prod` is a word in `ProdApi` and `my-prod`, and not in `Product`.
            let as_word = |found: &Captures<'_>| {
                let found = found.get_match();
                let (before, after) = (&result[..found.start()], &result[found.end()..]);
                let is_start = !before.ends_with(char::is_alphabetic) || found.as_str().starts_with(char::is_uppercase);
                let is_word = *mark != "{stage}" || (is_start && !after.starts_with(char::is_lowercase));
                if is_word { *mark } else { found.as_str() }.to_owned()
            };
            result = pattern.replace_all(&result, as_word).into_owned();
        }
        // The CDK ends generated names with a hash of the construct's path, which holds the Stage.
        if result.contains("{stage}") { PATH_HASH.replace_all(&result, "{hash}").into_owned() } else { result }
    }
}
