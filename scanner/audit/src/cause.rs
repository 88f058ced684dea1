//! Why an app has no full verdict, in a form by which the fleet's gaps can be grouped.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString};
use utoipa::ToSchema;

/// Apps with the same cause have the same fix.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub struct Cause {
    pub kind: CauseKind,
    /// The toolchain, host, package, key or account that it is about. Each kind says which.
    pub subject: Option<String>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, Display, EnumIter, EnumString,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum CauseKind {
    NoSandbox,
    /// The subject is a program, with any version that is asked for, such as `Node.js 22`.
    ToolchainMissing,
    /// The subject is the host.
    HostRefused,
    /// The subject is the registry's host, if that is known.
    RegistryLogin,
    /// A host did not answer, or answered with an error of its own. The subject is the host, if that is known.
    NetworkTrouble,
    /// The registry does not have a package or a version. The subject is the package.
    PackageUnavailable,
    InstallFailed,
    /// The app's `cdk.json` or settings do not say how to run it.
    AppSettings,
    /// The subject is the key, if that is known.
    ContextMissing,
    /// The subject is the variable, if that is known.
    VariableMissing,
    /// The app does not run without being told its account or region.
    EnvironmentMissing,
    /// The app calls AWS or another service itself.
    NeedsNetwork,
    /// The app's own code or build failed.
    AppError,
    /// The subject is the setting under `[sandbox]`.
    LimitReached,
    /// The app is audited, but cannot be deployed, because it bundles with Docker.
    NeedsDocker,
    /// The same, because an asset's directory is made by a build that the app's command does not run.
    AssetNotBuilt,
}

impl Cause {
    pub fn about(kind: CauseKind, subject: &str) -> Self {
        Self { kind, subject: Some(subject.to_owned()) }
    }
}

impl From<CauseKind> for Cause {
    fn from(kind: CauseKind) -> Self {
        Self { kind, subject: None }
    }
}
