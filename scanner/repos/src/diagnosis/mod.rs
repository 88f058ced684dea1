//! Reads the likely cause of a failure from its log, and says what to configure.

use std::sync::LazyLock;

use cdkfleet_audit::{Cause, CauseKind};
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::sandbox::{Ending, Finished};

pub const NO_DOCKER: &str = "cdkfleet: Docker is not available in the sandbox";
const QUOTED_BYTES: usize = 300;

/// Tried in order. The first group, where there is one, fills the `{}`.
static CAUSES: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let causes = [
        (
            r"ensurepip is not\s+available",
            "Python cannot make virtual environments here. Install python3-venv on this machine",
        ),
        (
            r"can only install packages when your package|ERR_PNPM_OUTDATED_LOCKFILE|lockfile (?:needs to be updated|would have been modified)",
            "the lockfile does not match package.json. Update it, or set `install` for this app in a [[repo.app]]",
        ),
        (
            r"\bE40[13]\b|\b401\b.*(?:Unauthorized|Error)",
            "a registry wants credentials. Name the variable that holds them in `install_env` under [sandbox]",
        ),
        (
            r"(?:npx canceled due to missing packages.*\[\x22|request to \S+/([\w.-]+) failed: cache mode is 'only-if-cached')",
            "`npx` cannot download {} while synthesizing. Add it to package.json, or set `install` for this app in a [[repo.app]]",
        ),
        (
            r"(?m)sh: (?:\d+: |line \d+: )?(\S+): (?:command )?not found",
            "the program `{}` was not found. Install it on this machine; if it lies outside /usr, add it to `read_only` and to `env.PATH` under [sandbox]",
        ),
        (
            r"CDK_DEFAULT_(?:ACCOUNT|REGION)|account/region are not specified|Cannot retrieve value from context provider|(?i)environment-agnostic|region-agnostic|(?:region|account) (?:is required|must be specified)",
            "the app needs to know where it is deployed. Set `account` and `region` for it in a [[repo.app]]",
        ),
        (
            r"(?m)^KeyError: '([A-Z][A-Z0-9_]+)'|(?i:environment variable|env var)",
            "the app may need the environment variable {}. Set it in `env` of a [[repo.app]]",
        ),
        (
            r"Cannot find (?:module|package) '([^']+)'|No module named '([^']+)'",
            "`{}` is not installed. Declare it as a dependency, or set `install` or `build` for this app in a [[repo.app]]",
        ),
        (
            r"Cannot find asset at (\S+)",
            "the asset {} does not exist. If something has to build it, set `build` for this app in a [[repo.app]]",
        ),
        (
            r"error (TS\d+)",
            "TypeScript reported {}. Fix it, or set a `command` that skips type checks in a [[repo.app]]",
        ),
        (
            r"EAI_AGAIN|ENOTFOUND|ENETUNREACH|Temporary failure in name resolution|Could not connect to the endpoint|NoCredentialsError|CredentialsProviderError|NoRegionError",
            "the app seems to need the network or AWS credentials, and synthesis has neither. Give it the values through `context` in a [[repo.app]]",
        ),
        (
            r"(?i)\bcontext\b.*\b(?:missing|required|not (?:set|found|provided))|(?:missing|required|provide|specify).*\bcontext\b",
            "the app may need a context value. Set `context` for it in a [[repo.app]]",
        ),
    ];
    causes.map(|(pattern, advice)| (Regex::new(pattern).expect("a valid pattern"), advice)).into()
});
static NETWORK_TROUBLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"ETIMEDOUT|ECONNRESET|ECONNREFUSED|EAI_AGAIN|\bE(?:429|50[0234])\b|Bad Gateway|Service Unavailable|(?i)timed out|socket hang up|ProxyError").expect("a valid pattern")
});
static ERROR_LINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^\s*(?:«\w+» |[\w.]*(?:Error|Exception)\b[^\n]*: |ERROR:? |ERR_PNPM|npm error \S+ \S+ \S|error[: ]|.*error TS).*")
        .expect("a valid pattern")
});

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    /// The real error, and then any advice.
    pub message: String,
    pub cause: Cause,
    pub kind: FailureKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum FailureKind {
    /// The same commit and settings would fail again.
    Lasting,
    /// The fault may lie with this machine, so the next scan tries again.
    OfMachine,
    /// Trying again soon may help.
    Transient,
    /// Nothing was tried, because there is no sandbox.
    NoSandbox,
}

impl Failure {
    pub fn lasting(cause: Cause, message: String) -> Self {
        Self { message, cause, kind: FailureKind::Lasting }
    }
}

pub(crate) fn of_install(directory: &str, finished: &Finished) -> Failure {
    let failure = match finished.refusals.first().filter(|_| matches!(finished.ending, Ending::Exited(_))) {
        Some(refusal) => {
            let is_transient = refusal.cause.kind == CauseKind::NetworkTrouble;
            let kind = if is_transient { FailureKind::Transient } else { FailureKind::Lasting };
            Failure { message: refusal.message.clone(), cause: refusal.cause.clone(), kind }
        }
        None if NETWORK_TROUBLE.is_match(&finished.log) => {
            Failure { kind: FailureKind::Transient, ..explain(finished, "The network may be at fault") }
        }
        None => explain(finished, "Set `install` for this app in a [[repo.app]]"),
    };
    Failure { message: format!("installing in {directory} failed: {}", failure.message), ..failure }
}

pub(crate) fn of_synthesis(finished: &Finished, has_manifest: bool) -> Option<Failure> {
    const NO_MANIFEST: &str = "the app ended without writing an assembly. It must call `app.synth()`, and must not set \
        `outdir`, which overrides the directory that it is given";
    match finished.ending {
        Ending::Exited(0) => {
            (!has_manifest).then(|| Failure::lasting(CauseKind::AppError.into(), NO_MANIFEST.to_owned()))
        }
        _ => Some(explain(finished, "If it needs `context`, `env`, `account` or `region`, set them in a [[repo.app]]")),
    }
}

pub(crate) fn could_not_bundle(finished: &Finished) -> bool {
    matches!(finished.ending, Ending::Exited(_))
        && [NO_DOCKER, "Failed to bundle asset"].iter().any(|sign| finished.log.contains(sign))
}

fn explain(finished: &Finished, general_advice: &str) -> Failure {
    match finished.ending {
        Ending::Exited(_) => {}
        // A busy machine or a slow registry is as likely as a command that never ends.
        Ending::PastLimit("timeout", _) => {
            return Failure {
                kind: FailureKind::OfMachine,
                cause: CauseKind::LimitReached.into(),
                message: finished.ending.to_string(),
            };
        }
        _ => return Failure::lasting(CauseKind::LimitReached.into(), finished.ending.to_string()),
    }
    // Node prints the error above its trace, and Python below.
    let mut errors = ERROR_LINE.find_iter(&finished.log).map(|it| it.as_str());
    let line = if finished.log.contains("Traceback (most") { errors.last() } else { errors.next() };
    let line = line.or(finished.log.lines().last()).unwrap_or_default().trim();
    let quoted = if line.is_empty() {
        String::new()
    } else {
        format!(". Its log says: {}", &line[..line.floor_char_boundary(QUOTED_BYTES)])
    };
    let known = [line, &finished.log].into_iter().find_map(|text| {
        let (captures, advice) = CAUSES.iter().find_map(|(pattern, advice)| Some((pattern.captures(text)?, advice)))?;
        let detail = captures.iter().skip(1).flatten().next().map_or("that the log names", |it| it.as_str());
        Some(advice.replace("{}", &detail[..detail.floor_char_boundary(QUOTED_BYTES)]))
    });
    let cause = known.unwrap_or_else(|| format!("{}. {general_advice}", finished.ending));
    // 137 is a kill, such as the kernel's when the machine is short of memory.
    let is_of_machine = cause.contains("on this machine")
        || cause.contains("install_env")
        || finished.ending == Ending::Exited(137)
        || finished.log.contains("No space left on device");
    let kind = if is_of_machine { FailureKind::OfMachine } else { FailureKind::Lasting };
    Failure { message: cause + &quoted, cause: CauseKind::AppError.into(), kind }
}
