//! The whole record as one file, through Postgres's own `pg_dump` and `pg_restore`.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use sqlx::{ConnectOptions, Connection};
use tempfile::NamedTempFile;
use tokio::process::Command;

use super::{Database, audit_log};

impl Database {
    /// It is of one moment, and nothing has to stop for it. The file appears whole or not at all.
    pub async fn back_up(&self, file: &Path) -> Result<()> {
        ensure!(!file.exists(), "{} exists; choose another name", file.display());
        ensure!(self.has_schema().await?, "nothing is recorded here; check --data-dir and DATABASE_URL");
        let partial = NamedTempFile::new_in(std::path::absolute(file)?.with_file_name(""));
        let partial = partial.with_context(|| format!("cannot write {}", file.display()))?;
        run(self.client("pg_dump")?.arg("--format=custom").stdout(partial.reopen()?)).await?;
        partial.as_file().sync_all()?;
        partial.persist_noclobber(file)?;
        Ok(())
    }

    /// Only into an empty database, and wholly or not at all. Returns how many unfinished deploys it ended.
    pub async fn restore(&self, actor: &str, file: &Path) -> Result<u64> {
        let source = || File::open(file).with_context(|| format!("cannot read {}", file.display()));
        ensure!(
            !self.has_schema().await?,
            "this database is in use; restore into a new --data-dir or an empty database"
        );
        let contents = self.client("pg_restore")?.arg("--list").stdin(source()?).output().await?.stdout;
        ensure!(
            String::from_utf8_lossy(&contents).contains(" audit_log "),
            "{} is not a backup of cdkfleet, or needs a newer pg_restore",
            file.display()
        );
        let flags = ["--single-transaction", "--no-owner", "--no-acl", "--dbname=application_name=cdkfleet"];
        run(self.client("pg_restore")?.args(flags).stdin(source()?)).await?;

        let mut connection = self.options.connect().await?;
        // Each may since have been rejected or run, or still belong to a server that is using the original.
        let end = sqlx::query(
            "UPDATE deploys SET state = 'failed', is_tidied = true, outcome = 'The record was restored from a backup that was \
            made before this deploy ended. What it did since is not known, and its change sets may be left.' WHERE NOT is_over",
        );
        let ended = end.execute(&mut connection).await?.rows_affected();
        audit_log::append(&mut connection, actor, "database.restore", &file.display().to_string(), "").await?;
        sqlx::raw_sql("ANALYZE").execute(&mut connection).await?;
        connection.close().await?;
        Ok(ended)
    }

    async fn has_schema(&self) -> Result<bool> {
        let mut connection = self.connect().await?;
        let query = sqlx::query_scalar("SELECT to_regclass('_sqlx_migrations') IS NOT NULL");
        let has_schema = query.fetch_one(&mut connection).await?;
        connection.close().await?;
        Ok(has_schema)
    }

    /// The address goes in the environment, where other users cannot read a password.
    fn client(&self, program: &str) -> Result<Command> {
        let path = match &self.lease {
            Some(lease) => lease.program(program)?,
            None => which::which(program)
                .with_context(|| format!("{program} was not found: `apt install postgresql-client`"))?,
        };
        let (mut command, options, url) = (Command::new(path), &self.options, self.options.to_url_lossy());
        // Another process reaches this one's open directory by its id.
        let socket = options
            .get_socket()
            .map(|it| it.display().to_string().replace("/proc/self/", &format!("/proc/{}/", std::process::id())));
        command
            .env("PGHOST", socket.as_deref().unwrap_or(options.get_host()))
            .env("PGPORT", options.get_port().to_string());
        command.env("PGUSER", options.get_username()).envs(options.get_database().map(|it| ("PGDATABASE", it)));
        command.envs(
            url.password()
                .map(|it| ("PGPASSWORD", percent_encoding::percent_decode_str(it).decode_utf8_lossy().into_owned())),
        );
        for (name, value) in url.query_pairs().filter(|(name, _)| name.starts_with("ssl")) {
            command.env(format!("PG{}", name.to_uppercase()), value.trim_start_matches("file: "));
        }
        Ok(command)
    }
}

async fn run(command: &mut Command) -> Result<()> {
    let output = command.stderr(std::process::Stdio::piped()).spawn()?.wait_with_output().await?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(())
}
