fn main() {
    // `sqlx::migrate!` embeds the directory, but cannot tell cargo to watch it for new files.
    println!("cargo:rerun-if-changed=migrations");
}
