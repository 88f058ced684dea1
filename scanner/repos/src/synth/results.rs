//! An app's result on disk, with what it depends on.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Synthesis;
use super::reads::Reads;
use crate::diagnosis::FailureKind;
use crate::{remove_entry, remove_tree};

/// The directory in a repository's home that holds its results.
pub const RESULTS: &str = "results";
/// It is written last and removed first, so a result that has it is whole.
const RECORD: &str = "synthesis.json";
const ASSEMBLY: &str = "cdk.out";

#[derive(Serialize, Deserialize)]
pub struct Saved {
    pub synthesis: Synthesis,
    pub reads: Reads,
    /// The directory of the install that it ran on.
    pub install: Option<PathBuf>,
}

impl Saved {
    pub fn load(directory: &Path) -> Option<Self> {
        let mut saved: Self = serde_json::from_slice(&fs::read(directory.join(RECORD)).ok()?).ok()?;
        saved.synthesis.assembly = directory.join(ASSEMBLY);
        Some(saved)
    }

    /// Moves the assembly in `out` to `directory`. A failure that may pass is never saved for reuse.
    pub fn save(mut self, directory: &Path, out: Option<&Path>, is_reusable: bool) -> Result<Synthesis> {
        discard(directory)?;
        fs::create_dir_all(directory)?;
        self.synthesis.assembly = directory.join(ASSEMBLY);
        let failure = self.synthesis.failure.as_ref();
        if let Some(out) = out.filter(|_| failure.is_none()) {
            fs::rename(out, &self.synthesis.assembly)?;
        }
        if is_reusable && failure.is_none_or(|failure| failure.kind == FailureKind::Lasting) {
            fs::write(directory.join(RECORD), serde_json::to_vec(&self)?)?;
        }
        Ok(self.synthesis)
    }
}

pub fn discard(directory: &Path) -> io::Result<()> {
    remove_entry(&directory.join(RECORD))?;
    remove_tree(directory)
}
