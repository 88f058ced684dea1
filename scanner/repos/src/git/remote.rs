//! Talks to a repository's server.

use std::sync::Once;

use anyhow::{Context, Result, anyhow};
use git2::{Direction, ErrorCode, FetchOptions, Oid, ProxyOptions, RemoteCallbacks};

use super::{Credentials, GitUrl, without_secrets};
use crate::Observer;

/// A server that says nothing for this long is given up on.
const SILENCE_MILLISECONDS: i32 = 60_000;

#[derive(Clone)]
pub enum Revision {
    Default,
    Branch(String),
    Tag(String),
    Commit(String),
}

/// What is checked out.
#[derive(serde::Serialize)]
pub struct Head {
    pub commit: String,
    pub branch: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Remote<'a> {
    pub(super) url: &'a GitUrl,
    /// The repository being scanned, which differs from `url` for a submodule.
    pub(super) root: &'a GitUrl,
    pub(super) credentials: &'a Credentials,
    pub(super) observer: &'a dyn Observer,
}

impl<'a> Remote<'a> {
    #[allow(unsafe_code)]
    pub fn new(url: &'a GitUrl, credentials: &'a Credentials, observer: &'a dyn Observer) -> Self {
        static TIMEOUTS: Once = Once::new();
        // SAFETY: these globals are read only by connections, and every connection is made after this call returns.
        TIMEOUTS.call_once(|| unsafe {
            let _ = git2::opts::set_server_connect_timeout_in_milliseconds(SILENCE_MILLISECONDS / 2);
            let _ = git2::opts::set_server_timeout_in_milliseconds(SILENCE_MILLISECONDS);
        });
        Self { url, root: url, credentials, observer }
    }

    /// The commit that `revision` stands for now. Nothing is downloaded.
    pub fn resolve(&self, revision: &Revision) -> Result<Head> {
        let (names, what) = match revision {
            Revision::Commit(commit) => return Ok(Head { commit: commit.to_lowercase(), branch: None }),
            Revision::Default => {
                (vec!["HEAD".to_owned()], "default branch; it may be empty, or need `branch`".to_owned())
            }
            Revision::Branch(name) => (vec![format!("refs/heads/{name}")], format!("branch `{name}`")),
            Revision::Tag(name) => {
                (vec![format!("refs/tags/{name}^{{}}"), format!("refs/tags/{name}")], format!("tag `{name}`"))
            }
        };
        let heads = self.list()?;
        let found = names.iter().find_map(|name| heads.iter().find(|(own, ..)| own == name));
        let (name, commit, target) = found.with_context(|| format!("the repository has no {what}"))?;
        let branch = target.as_ref().unwrap_or(name).strip_prefix("refs/heads/").map(str::to_owned);
        Ok(Head { commit: commit.to_string(), branch })
    }

    /// Every reference on the server: its name, its commit, and the reference that it stands for.
    pub fn list(&self) -> Result<Vec<(String, Oid, Option<String>)>> {
        let mut remote = git2::Remote::create_detached(self.url.to_string())?;
        let connection =
            remote.connect_auth(Direction::Fetch, Some(self.callbacks()), Some(proxy())).map_err(explain)?;
        Ok(connection
            .list()?
            .iter()
            .map(|head| (head.name().to_owned(), head.oid(), head.symref_target().map(str::to_owned)))
            .collect())
    }

    pub(super) fn fetch(&self, into: &git2::Repository, refspecs: &[&str]) -> Result<(), git2::Error> {
        let mut options = FetchOptions::new();
        options.remote_callbacks(self.callbacks()).proxy_options(proxy()).update_fetchhead(false);
        // Pruning makes way for a branch `a/b` where there was a branch `a`.
        options.prune(git2::FetchPrune::On).download_tags(git2::AutotagOption::None);
        into.remote_anonymous(&self.url.to_string())?.fetch(refspecs, Some(&mut options), None)
    }

    /// With no `certificate_check`, libgit2 itself verifies certificates, and host keys against ~/.ssh/known_hosts.
    fn callbacks(&self) -> RemoteCallbacks<'a> {
        let (mut callbacks, observer) = (RemoteCallbacks::new(), self.observer);
        callbacks.credentials(self.credentials.offers(self.root, self.url));
        callbacks.transfer_progress(move |_| !observer.is_cancelled());
        callbacks
    }
}

fn proxy() -> ProxyOptions<'static> {
    let mut options = ProxyOptions::new();
    options.auto();
    options
}

pub(super) fn explain(error: git2::Error) -> anyhow::Error {
    let advice = match error.code() {
        ErrorCode::Certificate if error.class() == git2::ErrorClass::Ssh => {
            ". Verify the server's key, and add it to ~/.ssh/known_hosts"
        }
        ErrorCode::Certificate => ". If the server's authority is a private one, name its certificate in SSL_CERT_FILE",
        ErrorCode::Owner => ". If you trust its owner, add it to git's `safe.directory`",
        _ => "",
    };
    anyhow!("{}{advice}", without_secrets(error.message().trim()))
}
