//! The whole pipeline, through the `cdkfleet` binary with real Postgres, git and Chromium.

mod access;
mod bad_input;
mod browser;
mod dashboard;
mod database;
mod deploy_approval;
mod deploy_assets;
mod deploy_execution;
mod deploy_gate;
mod deploy_real;
mod discovery;
mod docs;
mod drift;
mod drift_emulator;
mod formats;
mod history;
mod jobs;
mod leftovers;
mod push;
mod record;
mod rules;
mod sandbox;
mod sources;
mod support;
mod synthesis;
