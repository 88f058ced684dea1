//! cdkfleet audits a fleet of AWS CDK monorepos. docs/architecture.md has the map.

mod cli;
mod client;
mod config;
mod edition;
mod http;
mod jobs;
mod mcp;
mod sealing;
mod secrets;
mod store;

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    cli::run()
}
