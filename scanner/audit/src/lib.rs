//! Finds, loads and checks AWS CDK cloud assemblies for the `cdkfleet` program, which is its only supported user.
//!
//! Assemblies are untrusted. Nothing here runs anything, writes anything, or opens a file outside the assembly that
//! names it. What cannot be read is reported as unread, and nothing is inferred from it.

mod assembly;
mod discover;
mod document;
mod findings;
mod handwritten;
mod inventory;
mod limits;
mod paths;
pub mod report;
mod repository;
pub mod rules;
mod selection;
mod template;

pub use discover::DiscoverError;
pub use repository::{BlindSpot, Options, RepoAudit, audit_repository, check_fleet};
pub use selection::{Selection, SelectionError};
