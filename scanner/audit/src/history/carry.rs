//! A failed or incomplete synthesis removes nothing: the rows that it did not replace are kept from the scan before.

use crate::RepoAudit;
use crate::findings::some_of;
use crate::report::{AssemblyRow, Export, Origin, Report, Source, Status, Unchecked};

pub fn keep_unsettled(audit: &mut RepoAudit, previous: &Report) {
    let is_new = |row: &&AssemblyRow| previous.assemblies.iter().all(|it| it.path != row.path);
    // An app that has vanished may only have moved to where one now fails.
    let may_have_moved = audit.report.assemblies.iter().filter(is_new).any(|it| it.status != Status::Ok);
    for before in previous.assemblies.iter().filter(|it| it.source == Source::Synthesized) {
        let report = &mut audit.report;
        let status = match report.assemblies.iter().find(|it| it.path == before.path) {
            Some(now) if now.status == Status::Ok || now.source != Source::Synthesized => continue,
            Some(now) => now.status,
            None if may_have_moved || audit.blind_spots.iter().any(|spot| spot.covers(&before.path, "")) => {
                Status::Failed
            }
            None => continue,
        };
        let kept = keep_stacks(report, previous, &before.path);
        keep_exports(report, previous, &before.path);
        if status == Status::Failed {
            let own = previous.findings.iter().filter(|it| it.assembly.as_ref() == Some(&before.path));
            report.findings.extend(own.cloned());
        }
        if kept.is_empty() {
            continue;
        }
        if report.assemblies.iter().all(|it| it.path != before.path) {
            let reason = "the app was not found, but other parts of the repository could not be read".to_owned();
            report.assemblies.push(AssemblyRow { status, reason: Some(reason), ..before.clone() });
        }
        let reason = format!("what is shown of {} comes from an earlier synthesis", some_of(kept, ", "));
        report.unchecked.push(Unchecked { repo: before.repo.clone(), path: before.path.clone(), reason });
    }
}

/// Returns the ids of the stacks that were kept.
fn keep_stacks<'a>(report: &mut Report, previous: &'a Report, assembly: &str) -> Vec<&'a str> {
    let own = previous.stacks.iter().filter(|it| it.assembly.as_deref() == Some(assembly));
    let absent: Vec<_> = own
        .filter(|it| {
            !report.stacks.iter().any(|now| now.is_same_as(it) || (&now.assembly, &now.id) == (&it.assembly, &it.id))
        })
        .collect();
    let ids: Vec<&str> = absent.iter().map(|it| &*it.id).collect();
    let is_kept = |own: &Option<String>, stack: &str| own.as_deref() == Some(assembly) && ids.contains(&stack);
    report.stacks.extend(absent.into_iter().cloned());
    report.resources.extend(previous.resources.iter().filter(|it| is_kept(&it.assembly, &it.stack)).cloned());
    report.outputs.extend(previous.outputs.iter().filter(|it| is_kept(&it.assembly, &it.stack)).cloned());
    report.imports.extend(previous.imports.iter().filter(|it| is_kept(&it.by.assembly, &it.by.stack)).cloned());
    ids
}

fn keep_exports(report: &mut Report, previous: &Report, assembly: &str) {
    let is_replaced = |it: &Export| {
        let is_same_output = |now: &Export| (&now.by.file, &now.key, &now.name) == (&it.by.file, &it.key, &it.name);
        report.exports.iter().any(|now| !now.by.origin.is_gone() && (now.is_same_as(it) || is_same_output(now)))
    };
    let own = previous.exports.iter().filter(|it| it.by.assembly.as_deref() == Some(assembly));
    let kept: Vec<Export> = own.filter(|it| it.by.origin == Origin::Manifest && !is_replaced(it)).cloned().collect();
    report.exports.extend(kept);
}
