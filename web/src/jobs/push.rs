//! A build agent's assemblies as a gzipped tar file: packing them there, and receiving them here.
//!
//! A directory entry marks an assembly. A file's time is 0 where it says nothing, as after a git checkout.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context as _, Result, bail, ensure};
use cdkfleet_audit::{Options, Ownership, audit_pushed, files_to_push};
use cdkfleet_repos::has_own_time;
use chrono::Utc;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};
use tar::{Archive, Builder, EntryType, Header};
use utoipa::ToSchema;

use super::Context;
use crate::store::{Attempt, ChangeError, Location, Results};

pub const MAX_UPLOAD_BYTES: usize = 64 << 20;
const MAX_UNPACKED_BYTES: u64 = 512 << 20;
const MAX_ENTRIES: usize = 20_000;
const MAX_DEPTH: usize = 40;

/// Whose assemblies these are.
pub struct Label {
    pub repo: String,
    /// The machine or pipeline.
    pub source: String,
    pub commit: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Receipt {
    /// The name under which the assemblies are recorded.
    pub name: String,
    pub assemblies: usize,
    pub findings: usize,
    pub unchecked: usize,
    /// Whether the server scans a repository of the given name.
    pub is_known_repo: bool,
}

/// Packs what checking the assemblies in the real directory `root` reads.
pub fn pack(root: &Path) -> Result<Vec<u8>> {
    let assemblies = files_to_push(root)?;
    ensure!(!assemblies.is_empty(), "no cloud assembly was found; run `cdk synth` first");
    let mut archive = Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    let mut append = |kind: EntryType, real: &Path, content: &[u8], seconds: u64| {
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_size(content.len() as u64);
        header.set_mtime(seconds);
        anyhow::Ok(archive.append_data(&mut header, Path::new(".").join(real.strip_prefix(root)?), content)?)
    };
    for (assembly, files) in &assemblies {
        append(EntryType::Directory, assembly, &[], 0)?;
        for file in files {
            let modified = file.metadata()?.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
            let is_timed = file.to_string_lossy().ends_with(".template.json") && has_own_time(file);
            append(EntryType::Regular, file, &fs::read(file)?, if is_timed { modified } else { 0 })?;
        }
    }
    let packed = archive.into_inner()?.finish()?;
    ensure!(
        packed.len() <= MAX_UPLOAD_BYTES,
        "the assemblies pack to more than the limit of {} MiB",
        MAX_UPLOAD_BYTES >> 20
    );
    Ok(packed)
}

/// Checks and records an upload under a name of its own, so that the branch's state is untouched.
pub async fn receive(
    context: Arc<Context>,
    actor: &str,
    label: Label,
    upload: impl AsRef<[u8]> + Send + 'static,
) -> Result<Receipt> {
    let refused = |cause: String| anyhow::Error::from(ChangeError::Refused(cause));
    let is_name =
        |text: &str| (1..=200).contains(&text.len()) && !text.contains(char::is_control) && text.trim() == text;
    if !is_name(&label.repo)
        || !is_name(&label.source)
        || label.commit.as_ref().is_some_and(|it| it.len() > 64 || hex::decode(it).is_err())
    {
        return Err(refused(
            "`repo` and `source` must be names of up to 200 bytes, and `commit` a commit id".to_owned(),
        ));
    }
    let name = format!("{}@{}", label.repo, label.source);
    if context.store.source(&name).await?.is_some() {
        return Err(refused(format!("`{name}` is the name of a repository that is scanned")));
    }
    let repository = Location { name: name.clone(), location: format!("pushed from {}", label.source) };
    let known = context.store.source(&label.repo).await?;
    let (is_known_repo, team) = (known.is_some(), known.and_then(|it| it.team));
    let attempt = Attempt { repository, started_at: Utc::now() };
    let (shared, own) = (context.clone(), name.clone());
    let audit = tokio::task::spawn_blocking(move || {
        let scratch = tempfile::tempdir_in(shared.private_directory("pushes")?)?;
        let assemblies = unpack(upload.as_ref(), scratch.path())
            .map_err(|error| refused(format!("the upload was refused: {error:#}")))?;
        let has_own_time =
            |file: &Path| file.metadata().and_then(|it| it.modified()).is_ok_and(|time| time > UNIX_EPOCH);
        anyhow::Ok(audit_pushed(
            &own,
            scratch.path(),
            &assemblies,
            &Options { has_own_time: &has_own_time, declarations: false, ..shared.config.audit_options() },
        ))
    });
    let mut audit = audit.await??;
    audit.attribute(&name, None, Ownership { team: team.as_deref(), source_link: None });
    let results =
        Results { audit, commit: label.commit, pushed: Some((label.repo, actor.to_owned())), ..Results::default() };
    context.store.record_scan(&attempt, results).await?;
    context.store.judge_fleet().await?;
    let report = context.store.report(Some(std::slice::from_ref(&name)), false).await?;
    Ok(Receipt {
        name,
        assemblies: report.assemblies.len(),
        findings: report.findings.len(),
        unchecked: report.unchecked.len(),
        is_known_repo,
    })
}

/// Writes plain files below `root` and nothing else, so there is no link to write through. Returns the assemblies.
fn unpack(upload: &[u8], root: &Path) -> Result<Vec<PathBuf>> {
    let past_limit =
        || format!("it unpacks to more than the limit of {} MiB or {MAX_ENTRIES} files", MAX_UNPACKED_BYTES >> 20);
    let mut archive = Archive::new(GzDecoder::new(upload).take(MAX_UNPACKED_BYTES));
    let (mut assemblies, mut bytes) = (Vec::new(), 0_u64);
    for (index, entry) in archive.entries()?.enumerate() {
        let mut entry = entry.context("it is not a whole gzipped tar file")?;
        bytes = bytes.saturating_add(entry.size());
        ensure!(index < MAX_ENTRIES && bytes < MAX_UNPACKED_BYTES, past_limit());
        let path: PathBuf = entry.path()?.components().filter(|it| *it != Component::CurDir).collect();
        let is_plain =
            path.components().all(|it| matches!(it, Component::Normal(_))) && path.components().count() <= MAX_DEPTH;
        ensure!(is_plain, "a path in it leads outside, or too deep");
        let target: PathBuf = root.components().chain(path.components()).collect();
        match entry.header().entry_type() {
            EntryType::Directory => {
                fs::create_dir_all(&target)?;
                assemblies.push(target);
            }
            EntryType::Regular => {
                fs::create_dir_all(target.parent().unwrap_or(root))?;
                let mut file =
                    File::create_new(&target).with_context(|| format!("{} cannot be written", path.display()))?;
                ensure!(io::copy(&mut entry, &mut file)? == entry.size(), "it ends in the middle of a file");
                file.set_modified(UNIX_EPOCH + Duration::from_secs(entry.header().mtime()?.min(u32::MAX.into())))?;
            }
            _ => bail!("{} is not a plain file", path.display()),
        }
    }
    // Reading to the end checks the gzip trailer, without which part of an upload could pass for all of it.
    let mut rest = archive.into_inner();
    io::copy(&mut rest, &mut io::sink()).context("it is not a whole gzipped tar file")?;
    ensure!(rest.limit() > 0, past_limit());
    assemblies.sort();
    assemblies.dedup_by(|inner, outer| inner.starts_with(outer));
    ensure!(!assemblies.is_empty(), "it holds no assembly");
    Ok(assemblies)
}
