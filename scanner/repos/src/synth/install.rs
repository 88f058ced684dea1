//! Works out from a repository's files how to install an app's dependencies.

use std::path::Path;

use super::{App, node, python};
use crate::sandbox::Step;

/// A word of the app's command, and an install command to suggest for it.
const OTHER_LANGUAGES: [(&str, &str); 5] = [
    ("go", "go mod download"),
    ("mvn", "mvn -q dependency:go-offline compile exec:help"),
    ("gradle", "gradle assemble"),
    ("./gradlew", "./gradlew assemble"),
    ("dotnet", "dotnet restore src"),
];

#[derive(Default)]
pub struct Plan {
    /// Apps that have the same one share an install.
    pub main: Option<Step>,
    /// Packages below the app that its workspace does not cover, such as a Lambda function's.
    pub nested: Vec<Step>,
    pub is_unpinned: bool,
    /// A script that prints `= NAME VERSION` for each dependency.
    pub list_versions: Option<&'static str>,
}

impl Plan {
    pub fn of(checkout: &Path, app: &App, script: &str) -> Result<Self, String> {
        let directory = checkout.join(&app.settings.path);
        if let Some(install) = &app.settings.install {
            let at = checkout.join(app.settings.directory.as_ref().unwrap_or(&app.settings.path));
            return Ok(Self { main: Some(online_step(checkout, &at, install.clone())), ..Self::default() });
        }
        let words: Vec<&str> = script.split([' ', '\n', '(', ';', '&']).collect();
        if let Some((tool, install)) = OTHER_LANGUAGES.iter().find(|(tool, _)| words.contains(tool)) {
            return Err(format!(
                "cdkfleet does not know how to install for `{tool}`. Set `install` for this app in a [[repo.app]], such as `install = \"{install}\"`"
            ));
        }
        let is_python = |word: &&str| {
            word.ends_with(".py") || *word == "uv" || word.rsplit('/').next().is_some_and(|it| it.starts_with("python"))
        };
        let mut plan = match words.iter().any(is_python) {
            true => python::plan(checkout, &directory, script.contains(".venv")),
            false => node::plan(checkout, &directory),
        };
        node::add_nested(checkout, &directory, &mut plan);
        Ok(plan)
    }
}

pub fn online_step(checkout: &Path, directory: &Path, script: String) -> Step {
    let relative = directory.strip_prefix(checkout).unwrap_or(directory).display().to_string();
    Step {
        directory: if relative.is_empty() { ".".to_owned() } else { relative },
        script,
        is_online: true,
        ..Step::default()
    }
}

/// `directory`, and each one above it in the checkout.
pub fn upwards<'a>(checkout: &'a Path, directory: &'a Path) -> impl Iterator<Item = &'a Path> {
    directory.ancestors().take_while(move |it| it.starts_with(checkout))
}
