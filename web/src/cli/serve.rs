//! `cdkfleet serve`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::Args;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use super::{Global, output};
use crate::http;
use crate::jobs::scan::scan_directories;

#[derive(Args)]
pub struct Serve {
    /// Repositories or assemblies to scan first
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The address to listen on. Port 0 picks a free one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080")]
    listen: String,
}

impl Serve {
    pub async fn run(self, global: &Global) -> Result<ExitCode> {
        let config = Arc::new(global.config(&self.paths)?);
        let listener = TcpListener::bind(&self.listen).await;
        let listener = listener
            .with_context(|| format!("cannot listen on {}; choose another address with --listen", self.listen))?;
        let address = listener.local_addr()?;
        let store = global.store().await?;
        if !self.paths.is_empty() {
            let scanned = scan_directories(&store, &config, &self.paths, output::progress(self.paths.len())).await?;
            scanned.failures.iter().for_each(|failure| super::complain(failure));
        }

        let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        let stop = async move {
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        };
        println!("Dashboard: http://{address}/");
        axum::serve(listener, http::router(store.clone(), &config, address)).with_graceful_shutdown(stop).await?;
        store.close().await;
        Ok(ExitCode::SUCCESS)
    }
}
