//! Finds, loads and checks AWS CDK cloud assemblies for the `cdkfleet` program, which is its only supported user.
//!
//! Assemblies are untrusted. Nothing here runs anything, writes anything, or opens a file outside the assembly that
//! names it. What cannot be read is reported as unread, and nothing is inferred from it.

mod apps;
mod assembly;
pub mod deploy;
mod discover;
mod document;
mod findings;
mod handwritten;
mod history;
mod inventory;
mod limits;
pub mod live;
mod paths;
mod pushed;
pub mod report;
mod repository;
pub mod rules;
mod selection;
mod template;

pub use apps::{Contents, FoundApp, Synthesized, find_contents, read_text};
pub use discover::DiscoverError;
pub use history::{Memory, Step};
pub use pushed::{audit_pushed, files_to_push};
pub use repository::{BlindSpot, Options, Placement, RepoAudit, audit_repository, check_fleet};
pub use selection::{Selection, SelectionError};
