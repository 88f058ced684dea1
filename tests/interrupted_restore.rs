//! A restore that does not reach its end leaves nothing.

use std::os::unix::fs::PermissionsExt;

use crate::support::postgres::Postgres;
use crate::support::*;

#[test]
fn a_restore_that_is_killed_before_its_last_step_leaves_the_database_empty() {
    let mut fleet = Fleet::new();
    let postgres = Postgres::start();
    fleet.env.push(("DATABASE_URL".to_owned(), postgres.url.clone()));
    fleet.token("kept", &[]);
    fleet.run(&["backup", "fleet.dump"]).exits(0);
    postgres.sql("CREATE DATABASE target");
    fleet.env.push(("DATABASE_URL".to_owned(), format!("{}target", postgres.url.strip_suffix("postgres").unwrap())));

    // It does all of its work, and then kills the cdkfleet that started it.
    let real = which::which("pg_restore").unwrap();
    let script = format!("#!/bin/sh\n'{}' \"$@\"\n[ \"$1\" = --list ] || kill -KILL $PPID\n", real.display());
    std::fs::set_permissions(fleet.write("bin/pg_restore", script), PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", fleet.path("bin").display(), std::env::var("PATH").unwrap());
    Run::of(fleet.command(&["restore", "fleet.dump"]).env("PATH", path)).exits(-1);
    let clients = "SELECT count(*) FROM pg_stat_activity WHERE datname = 'target' AND backend_type = 'client backend'";
    eventually("its helpers have gone", || postgres.sql(clients) == "0");

    // A restore refuses a database that holds a record.
    fleet.run(&["restore", "fleet.dump"]).exits(0);
    assert_says(fleet.run(&["token", "list"]).stdout, "kept");
}
