//! Reads CloudFormation in many accounts for the `cdkfleet` program, which is its only supported user.

mod account;
mod detection;
mod error;
mod inventory;
mod session;

pub use account::{Account, AwsSettings};
pub use error::AwsError;
pub use inventory::{Read, Reading};
pub use session::Aws;
