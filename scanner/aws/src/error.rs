//! An AWS error as one line that a person can act on.

use std::error::Error;

use aws_sdk_sts::error::{ErrorMetadata, ProvideErrorMetadata};

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct AwsError {
    /// Empty if AWS did not answer.
    pub(crate) code: String,
    pub(crate) message: String,
}

impl AwsError {
    pub(crate) fn of(action: &str, error: impl Error + ProvideErrorMetadata) -> Self {
        let code = error.code().unwrap_or_default().to_owned();
        let cause = match error.message() {
            Some(message) => format!("{code}: {message}"),
            None if !code.is_empty() => code.clone(),
            None => causes(&error),
        };
        Self { code, message: format!("{action} failed: {cause}") }
    }

    pub(crate) fn other(message: String) -> Self {
        Self { code: String::new(), message }
    }

    /// Whether the refusal is about one stack or export, so that the rest can still be read.
    pub(crate) fn is_narrow(&self) -> bool {
        self.code.starts_with("AccessDenied") || self.code == "ValidationError"
    }

    pub(crate) fn is_absence(&self) -> bool {
        self.code == "ChangeSetNotFound" || (self.code == "ValidationError" && self.message.contains("does not exist"))
    }

    /// Whether AWS answered and said no, as opposed to a request whose fate is unknown.
    pub fn is_refusal(&self) -> bool {
        self.is_narrow()
            || ["InvalidChangeSetStatus", "ChangeSetNotFound", "InsufficientCapabilitiesException"]
                .contains(&&*self.code)
    }

    pub(crate) fn is_expiry(&self) -> bool {
        self.code.starts_with("ExpiredToken") || self.code == "RequestExpired"
    }
}

/// The SDK wraps a cause in many layers, and the innermost two say what happened.
fn causes(error: &dyn Error) -> String {
    let sources = || std::iter::successors(error.source(), |&it| it.source());
    // Such as the answer of STS, inside an error about credentials.
    if let Some(answer) = sources().find_map(|it| it.downcast_ref::<ErrorMetadata>()) {
        return answer.code().into_iter().chain(answer.message()).collect::<Vec<_>>().join(": ");
    }
    let mut chain = vec![error.to_string()];
    chain.extend(sources().map(ToString::to_string));
    chain.dedup();
    chain[chain.len().saturating_sub(2)..].join(": ")
}

impl From<std::io::Error> for AwsError {
    fn from(error: std::io::Error) -> Self {
        Self::other(error.to_string())
    }
}
