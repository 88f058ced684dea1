use super::references::{Name, Verdicts};

pub const HELP: &str = "Do not import this name. Move any importers to a live export, then delete the output directory \
    and synthesize again.";

pub fn check(uses: &Name<'_>, verdicts: &mut Verdicts) {
    for export in uses.gone.iter().filter(|_| uses.live.is_empty()) {
        let reason = export.stale_reason.as_deref().unwrap_or_default();
        verdicts.add(uses.name, &export.by, None, format!("No live stack exports `{}`. {reason}", uses.name));
    }
}
