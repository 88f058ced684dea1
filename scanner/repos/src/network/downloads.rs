//! The downloads that repositories share. Only the proxy writes here, and only what a registry sent it.

use std::fs::{self, DirBuilder, File, FileTimes};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;
use url::Url;

/// A private registry may let a version be replaced or withdrawn, so no file is trusted for good.
const LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);
const BLOCK_BYTES: u64 = 4096;

/// A file's modification time says when it was downloaded, and its access time when it was last used.
pub struct Downloads {
    directory: PathBuf,
    budget: u64,
    /// What was counted last, and what this process has added since.
    used: Mutex<Option<u64>>,
}

/// The name of a download. It includes the login, so a request gets only what its own login fetched.
pub struct DownloadKey(String);

impl DownloadKey {
    pub fn new(url: &Url, authorization: Option<&str>) -> Self {
        Self(hex::encode(Sha256::digest(format!("{url}\n{}", authorization.unwrap_or_default()))))
    }
}

impl Downloads {
    pub fn new(directory: PathBuf, budget: u64) -> Self {
        Self { directory, budget, used: Mutex::new(None) }
    }

    /// The file, and its length.
    pub fn open(&self, key: &DownloadKey) -> Option<(File, u64)> {
        let file = File::open(self.directory.join(&key.0)).ok().filter(|_| self.budget > 0)?;
        let metadata = file.metadata().ok().filter(|metadata| !has_expired(metadata))?;
        let _ = file.set_times(FileTimes::new().set_accessed(SystemTime::now()));
        Some((file, metadata.len()))
    }

    /// One download may take only so much, so that it cannot push out all the others.
    pub fn largest_file(&self) -> u64 {
        self.budget / 4
    }

    /// A file to write a download to. It is removed unless it is passed to `keep`.
    pub fn begin(&self) -> Option<NamedTempFile> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.directory).ok()?;
        NamedTempFile::new_in(&self.directory).ok()
    }

    pub fn keep(&self, key: &DownloadKey, download: NamedTempFile) {
        // After a power cut, a file that was renamed before it reached the disk could be cut short.
        if download.as_file().sync_data().is_err() {
            return;
        }
        let Ok(file) = download.persist(self.directory.join(&key.0)) else { return };
        let bytes = file.metadata().map_or(0, |metadata| bytes_on_disk(&metadata));
        let mut used = self.used.lock().unwrap_or_else(PoisonError::into_inner);
        let within_budget = used.map(|used| used + bytes).filter(|used| *used <= self.budget);
        *used = Some(within_budget.unwrap_or_else(|| self.trim()));
    }

    /// Removes what has expired, and the least recently used until a tenth of the budget is free.
    /// Returns the bytes that are left.
    fn trim(&self) -> u64 {
        let entries = fs::read_dir(&self.directory).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?))).collect();
        files.sort_by_key(|(_, metadata)| metadata.accessed().ok());
        let mut used: u64 = files.iter().map(|(_, metadata)| bytes_on_disk(metadata)).sum();
        for (path, metadata) in files {
            if (used > self.budget / 10 * 9 || has_expired(&metadata)) && fs::remove_file(path).is_ok() {
                used -= bytes_on_disk(&metadata);
            }
        }
        used
    }
}

fn bytes_on_disk(metadata: &fs::Metadata) -> u64 {
    metadata.len().next_multiple_of(BLOCK_BYTES)
}

fn has_expired(metadata: &fs::Metadata) -> bool {
    metadata.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age > LIFETIME))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn key(name: u32, authorization: Option<&str>) -> DownloadKey {
        DownloadKey::new(&format!("https://npm.test/{name}").parse().unwrap(), authorization)
    }

    fn store(downloads: &Downloads, key: &DownloadKey) {
        let mut download = downloads.begin().unwrap();
        download.write_all(&[1; BLOCK_BYTES as usize]).unwrap();
        downloads.keep(key, download);
    }

    #[test]
    fn a_download_is_served_only_for_its_own_login_and_only_for_a_while() {
        let directory = tempfile::tempdir().unwrap();
        let downloads = Downloads::new(directory.path().join("downloads"), 1 << 20);
        store(&downloads, &key(1, Some("Bearer a")));
        assert!(downloads.open(&key(1, None)).is_none() && downloads.open(&key(1, Some("Bearer b"))).is_none());
        let (file, _) = downloads.open(&key(1, Some("Bearer a"))).unwrap();
        file.set_modified(SystemTime::now() - 2 * LIFETIME).unwrap();
        assert!(downloads.open(&key(1, Some("Bearer a"))).is_none());
    }

    #[test]
    fn the_least_recently_used_make_way_within_the_budget() {
        let directory = tempfile::tempdir().unwrap();
        let downloads = Downloads::new(directory.path().to_owned(), 5 * BLOCK_BYTES);
        for name in 0..20 {
            store(&downloads, &key(name, None));
            assert!(downloads.open(&key(0, None)).is_some());
            assert!(fs::read_dir(directory.path()).unwrap().count() <= 5);
        }
    }
}
