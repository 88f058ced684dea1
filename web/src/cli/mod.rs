//! The command line. Results go to standard output, and progress to standard error.

mod check;
mod explain;
mod output;
mod record;
mod serve;

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use cdkfleet_audit::report::printable;
use clap::{Args, CommandFactory, Parser, Subcommand};
use tracing_subscriber::EnvFilter;

use crate::config::Config;
use crate::store::{Store, cluster};

/// The command could not do its job.
const FAILED: u8 = 2;

/// Audits AWS CDK monorepos for unsafe assemblies, leftovers of deleted stacks, and stale exports.
#[derive(Parser)]
#[command(
    name = "cdkfleet",
    version,
    after_help = "Set DATABASE_URL to use your own Postgres instead of the private one."
)]
struct Cli {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Command,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
struct Global {
    /// The configuration file [default: cdkfleet.toml]
    #[arg(long, global = true, value_name = "FILE", env = "CDKFLEET_CONFIG")]
    config: Option<PathBuf>,
    /// Where cdkfleet keeps its data [default: ~/.local/share/cdkfleet]
    #[arg(long, global = true, value_name = "DIR", env = "CDKFLEET_DATA_DIR")]
    data_dir: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Check what is on disk. Uses no database and no network, and runs nothing
    Check(check::Check),
    /// Check repositories and record the results
    Scan(record::Scan),
    /// Print the recorded state
    Report(record::Report),
    /// Serve the dashboard and the API, after scanning what is given
    Serve(serve::Serve),
    /// Remove a repository and its history from the record
    Forget(record::Forget),
    /// Explain a rule, or list them all
    Explain(explain::Explain),
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    #[command(name = cluster::KEEPER_COMMAND, hide = true)]
    KeepDatabase { directory: PathBuf },
}

pub fn run() -> ExitCode {
    let Cli { global, command } = Cli::parse();
    let filter = EnvFilter::try_from_env("CDKFLEET_LOG").unwrap_or_else(|_| EnvFilter::new("error,cdkfleet=info"));
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_target(false);
    logs.with_writer(io::stderr).with_ansi(io::stderr().is_terminal()).init();

    let outcome = match command {
        Command::Check(command) => command.run(&global),
        Command::Scan(command) => block_on(command.run(&global)),
        Command::Report(command) => block_on(command.run(&global)),
        Command::Serve(command) => block_on(command.run(&global)),
        Command::Forget(command) => block_on(command.run(&global)),
        Command::Explain(command) => command.run(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "cdkfleet", &mut script);
            output::to_stdout(|out| out.write_all(&script)).map(|()| ExitCode::SUCCESS)
        }
        Command::KeepDatabase { directory } => cluster::keep(&directory).map(|()| ExitCode::SUCCESS),
    };
    outcome.unwrap_or_else(|error| {
        complain(&format!("{error:#}"));
        ExitCode::from(FAILED)
    })
}

fn block_on(command: impl Future<Output = Result<ExitCode>>) -> Result<ExitCode> {
    tokio::runtime::Runtime::new()?.block_on(command)
}

fn complain(message: &str) {
    eprintln!("error: {}", message.lines().map(printable).collect::<Vec<_>>().join("\n"));
}

impl Global {
    fn config(&self, audited: &[PathBuf]) -> Result<Config> {
        Config::load(self.config.as_deref(), audited)
    }

    fn data_dir(&self) -> Result<PathBuf> {
        let default = || Some(dirs::data_local_dir()?.join("cdkfleet"));
        Ok(std::path::absolute(
            self.data_dir.clone().or_else(default).context("there is no home directory; pass --data-dir")?,
        )?)
    }

    async fn store(&self) -> Result<Store> {
        match std::env::var("DATABASE_URL").ok().filter(|url| !url.trim().is_empty()) {
            Some(url) => Store::connect(url.trim()).await,
            None => Store::open_private(&self.data_dir()?).await,
        }
    }
}
