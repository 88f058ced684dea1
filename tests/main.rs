//! The whole pipeline, through the `cdkfleet` binary with real Postgres, git and Chromium.

mod bad_input;
mod browser;
mod dashboard;
mod database;
mod discovery;
mod docs;
mod formats;
mod leftovers;
mod record;
mod rules;
mod support;
