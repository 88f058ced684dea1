//! Which apps of a checkout are synthesized, and under which names.

use std::path::Path;

use cdkfleet_audit::Contents;
use cdkfleet_audit::placement::Place;
use cdkfleet_repos::{App, AppSettings, is_runnable};

use crate::config::Repo;

/// Each app once for each time that it is configured, or once if it is not.
pub fn choose_apps(repo: &Repo, checkout: &Path, contents: &Contents) -> Vec<App> {
    let unconfigured = contents
        .apps
        .iter()
        .filter(|it| repo.apps.iter().all(|own| own.path != it.directory) && !repo.exclude.matches(&it.directory));
    let unconfigured = unconfigured.map(|it| AppSettings { path: it.directory.clone(), ..AppSettings::default() });
    let mut apps: Vec<App> = Vec::new();
    for settings in repo.apps.iter().cloned().chain(unconfigured).filter(|it| is_runnable(checkout, it)) {
        let found = contents.apps.iter().find(|it| it.directory == settings.path);
        let output = found.map_or_else(
            || format!("{}/cdk.out", settings.path).trim_start_matches("./").to_owned(),
            |it| it.output.clone(),
        );
        let has_twin = repo.apps.iter().filter(|it| it.path == settings.path).count() > 1;
        let mut shown_as = if has_twin || settings.name.is_some() {
            format!("{output}[{}]", settings.label())
        } else {
            output.clone()
        };
        while contents.assemblies.contains(&shown_as) || apps.iter().any(|it| it.shown_as == shown_as) {
            shown_as += "[synthesized]";
        }
        apps.push(App { settings, output, shown_as, lookups: Default::default() });
    }
    apps
}

/// The same app, told where it is deployed.
pub fn placed_app(app: &App, place: &Place<'_>) -> App {
    App { settings: app.settings.placed(&place.placement), shown_as: place.path_of(&app.shown_as), ..app.clone() }
}
