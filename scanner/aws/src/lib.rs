//! Reads CloudFormation, answers context lookups, publishes assets and runs change sets in many accounts for the `cdkfleet` program, which is its only supported user.

mod account;
mod archive;
mod change_sets;
mod clean_up;
mod detection;
mod diagnosis;
mod error;
mod files;
mod images;
mod inventory;
mod lookups;
mod network;
mod operations;
mod regions;
mod session;
mod signed;
mod uploads;

pub use account::{Account, AwsSettings};
pub use archive::{digest, zip_directory};
pub use change_sets::{Current, Made, Readiness, Stacks, Wanted};
pub use diagnosis::FailedChangeSet;
pub use error::AwsError;
pub use files::{Bucket, Presence};
pub use images::ImageRepository;
pub use inventory::{Read, Reading};
pub use lookups::{LookupError, LookupErrorKind, LookupProvider};
pub use operations::{Event, Outcome, Progress};
pub use session::{Aws, Session};
