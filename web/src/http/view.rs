//! What every page shares: the frame, links, and the wording of counts and times.

use askama::Template;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::response::Html;
use cdkfleet_audit::live::End;
use cdkfleet_audit::report::Party;
use chrono::{DateTime, Utc};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use serde_json::Value;

use super::access::Caller;
use super::error::{Error, Result};
use crate::store::Role;
use crate::store::paging::Params;

/// Each section's path and name, and the least role that sees it.
const SECTIONS: [(&str, &str, Option<Role>); 9] = [
    ("/", "Overview", None),
    ("/findings", "Findings", None),
    ("/drift", "Drift", None),
    ("/exports", "Exports", None),
    ("/deploys", "Deploys", None),
    ("/repos", "Repositories", None),
    ("/jobs", "Jobs", None),
    ("/audit", "Audit log", Some(Role::Auditor)),
    ("/admin", "Access", Some(Role::Admin)),
];

/// The frame around a page.
#[derive(Default)]
pub struct Shell {
    path: String,
    pub who: Option<Caller>,
}

impl Shell {
    pub fn sections(&self) -> Vec<(&str, &str)> {
        SECTIONS.iter().filter(|it| it.2.is_none_or(|role| self.may(role))).map(|it| (it.0, it.1)).collect()
    }

    pub fn may(&self, role: Role) -> bool {
        self.who.as_ref().is_some_and(|who| who.identity.role >= role)
    }

    pub fn may_deploy(&self) -> bool {
        self.may(Role::Deployer)
    }

    pub fn may_scan(&self) -> bool {
        self.may(Role::Auditor)
    }

    pub fn form_token(&self) -> String {
        self.who.as_ref().map(Caller::form_token).unwrap_or_default()
    }

    pub fn is_in(&self, section: &str) -> bool {
        self.path == section || (section != "/" && self.path.starts_with(section))
    }

    /// This page with other parameters.
    pub fn here(&self, params: Params) -> String {
        format!("{}?{params}", self.path)
    }
}

impl<S: Sync> FromRequestParts<S> for Shell {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        Ok(Self { path: parts.uri.path().to_owned(), who: parts.extensions.get().cloned() })
    }
}

pub fn page(template: impl Template) -> Result<Html<String>> {
    template.render().map(Html).map_err(Error::internal)
}

pub fn link(path: &str, pairs: &[(&str, &str)]) -> String {
    format!("{path}?{}", Params::of(pairs))
}

/// Whether this is the name under which an account and region are recorded, and not a repository's.
pub fn is_environment(repo: &str) -> bool {
    repo.starts_with("aws:")
}

pub fn repo_link(repo: &str) -> String {
    if let Some(place) = repo.strip_prefix("aws:") {
        let (account, region) = place.split_once('/').unwrap_or_default();
        return link("/drift", &[("account", account), ("region", region)]);
    }
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
    format!("/repos/{}", utf8_percent_encode(repo, ESCAPED))
}

pub fn app_link(repo: &str, assembly: &str) -> String {
    link(&format!("{}/app", repo_link(repo)), &[("assembly", assembly)])
}

pub fn stack_link(repo: &str, assembly: &Option<String>, id: &str) -> String {
    if is_environment(repo) {
        return repo_link(repo);
    }
    link(&format!("{}/stack", repo_link(repo)), &[("assembly", assembly.as_deref().unwrap_or_default()), ("stack", id)])
}

pub fn party_link(party: &Party) -> String {
    stack_link(&party.repo, &party.assembly, &party.stack)
}

pub fn end_link(end: &End) -> Option<String> {
    Some(stack_link(end.repo.as_ref()?, &end.assembly, end.stack.as_ref()?))
}

/// A pattern that matches this stack id and no other.
pub fn literally(id: &str) -> String {
    globset::escape(id)
}

/// One side of a difference.
pub fn value(value: &Option<Value>) -> String {
    const LONGEST: usize = 4000;
    let mut text = match value {
        Some(Value::String(text)) if !text.is_empty() => text.clone(),
        Some(other) => format!("{other:#}"),
        None => String::new(),
    };
    if text.len() > LONGEST {
        text.replace_range(text.floor_char_boundary(LONGEST).., "…");
    }
    text
}

/// A state as people say it.
pub fn spaced(word: impl ToString) -> String {
    word.to_string().replace('-', " ")
}

pub fn environment(account: &Option<String>, region: &Option<String>) -> String {
    format!("{} / {}", account.as_deref().unwrap_or("unknown account"), region.as_deref().unwrap_or("unknown region"))
}

pub fn counted(count: &i64, one: &str, many: &str) -> String {
    format!("{count} {}", if *count == 1 { one } else { many })
}

pub fn short(commit: &str) -> &str {
    commit.get(..12).unwrap_or(commit)
}

pub fn ago(time: &DateTime<Utc>) -> String {
    match (Utc::now() - *time).num_minutes() {
        ..1 => "just now".to_owned(),
        minutes @ ..60 => counted(&minutes, "minute ago", "minutes ago"),
        minutes @ ..2880 => counted(&(minutes / 60), "hour ago", "hours ago"),
        minutes => counted(&(minutes / 1440), "day ago", "days ago"),
    }
}

/// Only for the project's own Markdown, since it lets HTML through.
pub fn own_markdown(text: &'static str) -> String {
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, pulldown_cmark::Parser::new(text));
    html
}
