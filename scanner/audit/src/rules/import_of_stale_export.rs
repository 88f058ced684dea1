use super::references::{Name, Verdicts};

pub const HELP: &str = "Import a live export instead, or restore the stack that exported this name.";

pub fn check(uses: &Name<'_>, verdicts: &mut Verdicts) {
    let Some(first) = uses.gone.first() else { return };
    for importer in &uses.importers {
        if uses.live.iter().any(|exporter| exporter.may_share_environment(importer)) {
            continue;
        }
        let nearest = uses.gone.iter().find(|export| export.by.repo == importer.repo).unwrap_or(first);
        let message = format!(
            "{} imports `{}`, which no live stack in its account and region exports. In {}, {}",
            importer.stack,
            uses.name,
            nearest.by.repo,
            nearest.stale_reason.as_deref().unwrap_or_default(),
        );
        verdicts.add(uses.name, importer, Some(&nearest.by), message);
    }
}
