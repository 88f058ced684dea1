//! Which files of a user's own checkout are not as its commit has them.

use std::path::Path;

use git2::{Repository, StatusOptions};

/// The changed, deleted and untracked files in or below `directory`, by their paths in the checkout.
///
/// None if git cannot say.
pub fn uncommitted_files(directory: &Path, counts_ignored: bool) -> Option<Vec<String>> {
    let directory = directory.canonicalize().ok()?;
    let repository = Repository::discover(&directory).ok()?;
    let relative = directory.strip_prefix(repository.workdir()?.canonicalize().ok()?).ok()?;
    let mut options = StatusOptions::new();
    options.include_untracked(true).include_ignored(counts_ignored);
    if !relative.as_os_str().is_empty() {
        // Without recursion, a directory that is untracked or ignored as a whole would not match a path inside it.
        options.pathspec(relative).ok()?.disable_pathspec_match(true);
        options.recurse_untracked_dirs(true).recurse_ignored_dirs(true);
    }
    let statuses = repository.statuses(Some(&mut options)).ok()?;
    Some(statuses.iter().map(|entry| String::from_utf8_lossy(entry.path_bytes()).into_owned()).collect())
}
