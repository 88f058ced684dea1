//! Finds the values that a repository's own scripts and workflows give to an app.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use cdkfleet_audit::{CauseKind, redact};
use regex::Regex;

use super::{Failure, error::shortened, followed_by};
use crate::AppSettings;
use crate::install::checkout::{Checkout, entries, file_name, has_extension, resolve, shown};

const MAX_FILES: usize = 500;
const MAX_NAMES: usize = 20;
const MAX_VALUES: usize = 4;
const VALUE_BYTES: usize = 120;
const VALUE: &str = r#"(\$\{\{.*?\}\}|"[^"\n]*"|'[^'\n]*'|[^\s"'`;,\\]+)"#;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

static CONTEXT: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r#"\s(?:-c|--context)[ =]["']?([\w:./@-]+)={VALUE}"#)));
static APP: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\s(?:-a|--app)[ =]("[^"\n]+"|'[^'\n]+')"#));
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"\b([A-Z][A-Z0-9_]+)(?:=| [?:]?= |: +){VALUE}")));
static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)secret|token|password|credential|key$"));

/// For each name, its plain values and the file that first gives each. A computed value leaves the list empty.
#[derive(Default)]
struct Passed(BTreeMap<String, Vec<(String, PathBuf)>>);

/// Adds to a failure what the repository passes for the inputs that the app may lack.
pub fn with_suggestions(failure: Failure, checkout: &Path, settings: &AppSettings) -> Failure {
    use CauseKind::{AppError, AppSettings, ContextMissing, EnvironmentMissing, VariableMissing};
    if !matches!(failure.cause.kind, AppError | AppSettings | ContextMissing | EnvironmentMissing | VariableMissing) {
        return failure;
    }
    let checkout = Checkout::new(checkout);
    let directory = resolve(Path::new(""), &settings.path).unwrap_or_default();
    let scripts = scripts(&checkout, &directory);
    let mut sentences = Vec::new();
    if failure.cause.kind == AppSettings {
        sentences.extend(Passed::commands(&scripts).sentence("The repository's scripts run"));
    } else {
        let mut context = Passed::context(&scripts);
        let committed = checkout.json(directory.join("cdk.json"));
        context.0.retain(|key, _| !settings.context.contains_key(key) && committed["context"].get(key).is_none());
        let mut variables = Passed::variables(&scripts);
        let message = failure.message.to_uppercase();
        let words: BTreeSet<&str> = message.split(|letter: char| !letter.is_alphanumeric() && letter != '_').collect();
        variables.0.retain(|name, values| {
            let is_named = match failure.cause.kind {
                VariableMissing if failure.message.contains("ield required") => words.contains(name.as_str()),
                EnvironmentMissing => name.starts_with("CDK_DEFAULT_"),
                _ => words.contains(name.as_str()) && failure.message.contains(name.as_str()),
            };
            is_named && !values.is_empty() && !settings.env.contains_key(name)
        });
        // An error of the app's own may be about anything, so the context is offered only if the error names a key.
        let names_key = context.0.keys().any(|key| words.contains(key.to_uppercase().as_str()));
        let may_lack_value = ["undefined", "None", "null"].iter().any(|word| failure.message.contains(word));
        if failure.cause.kind == ContextMissing || names_key || may_lack_value {
            sentences.extend(context.sentence("The repository's scripts pass this `context`:"));
        }
        sentences.extend(variables.sentence("The repository's scripts set this `env`:"));
    }
    let message = sentences.iter().fold(failure.message.clone(), |message, sentence| followed_by(&message, sentence));
    Failure { message, ..failure }
}

/// The scripts in the app's directory, and those elsewhere that are not another app's.
fn scripts(checkout: &Checkout, app: &Path) -> Vec<(PathBuf, String)> {
    let is_ours = |below: &Path| app.starts_with(below) || !checkout.has_file(below.join("cdk.json"));
    let mut files = checkout.files_below(Path::new(""), is_ours);
    files.retain(|file| {
        let name = file_name(file);
        let is_example =
            name.contains("env") && ["example", "sample", "template"].iter().any(|word| name.contains(word));
        has_extension(file, &["sh", "yml", "yaml", "mk", "ps1"])
            || ["package.json", "project.json", "Makefile", "justfile", "Jenkinsfile", "tox.ini"].contains(&name)
            || is_example
    });
    files.sort_by_key(|file| (!file.starts_with(app), file.components().count()));
    let text_of = |file: &Path| match file_name(file) {
        "package.json" => {
            let manifest = checkout.json(file);
            entries(&manifest["scripts"]).filter_map(|(_, script)| script.as_str()).collect::<Vec<_>>().join("\n")
        }
        _ => checkout.source(file).replace("\r\n", "\n").replace("\\\n", " "),
    };
    files.into_iter().take(MAX_FILES).map(|file| (file.clone(), text_of(&file))).collect()
}

impl Passed {
    fn context(scripts: &[(PathBuf, String)]) -> Self {
        let mut passed = Self::default();
        for (file, text) in scripts.iter().filter(|(_, text)| text.contains("cdk")) {
            let lines = text.lines().filter(|line| !line.contains("git ") && !line.contains("postgres"));
            for found in lines.flat_map(|line| CONTEXT.captures_iter(line)) {
                passed.add(&found[1], &found[2], file);
            }
        }
        passed
    }

    fn variables(scripts: &[(PathBuf, String)]) -> Self {
        let mut passed = Self::default();
        for (file, text) in scripts {
            for found in VARIABLE.captures_iter(text) {
                passed.add(&found[1], &found[2], file);
            }
        }
        passed
    }

    fn commands(scripts: &[(PathBuf, String)]) -> Self {
        let mut passed = Self::default();
        for (file, text) in scripts {
            for found in text.lines().filter(|line| line.contains("cdk")).flat_map(|line| APP.captures_iter(line)) {
                passed.add("command", &found[1], file);
            }
        }
        passed
    }

    fn add(&mut self, name: &str, value: &str, file: &Path) {
        let values = self.0.entry(name.to_owned()).or_default();
        let value = value.trim_matches(['"', '\'']);
        let is_plain = !value.is_empty() && !value.contains(['$', '<', '{']) && value.len() <= VALUE_BYTES;
        let is_secret = SECRET_NAME.is_match(name) || redact(value) != value;
        if is_plain && !is_secret && values.len() < MAX_VALUES && values.iter().all(|(other, _)| other != value) {
            values.push((value.to_owned(), file.to_owned()));
        }
    }

    /// Such as: `stage = "prod" or "dev"`, `vpcId` (in Makefile).
    fn sentence(&self, opening: &str) -> Option<String> {
        let listed = || self.0.iter().take(MAX_NAMES);
        let setting = |(name, values): (&String, &Vec<(String, PathBuf)>)| {
            let quoted: Vec<String> = values.iter().map(|(value, _)| format!("{value:?}")).collect();
            let name = shortened(name, VALUE_BYTES);
            if quoted.is_empty() { format!("{name} (computed)") } else { format!("{name} = {}", quoted.join(" or ")) }
        };
        let settings: Vec<String> = listed().map(setting).collect();
        let files: BTreeSet<String> = listed().flat_map(|(_, values)| values).map(|(_, file)| shown(file)).collect();
        let files: Vec<String> = files.into_iter().take(MAX_VALUES).collect();
        let source = if files.is_empty() { String::new() } else { format!(" (in {})", files.join(", ")) };
        (!settings.is_empty()).then(|| format!("{opening} {}{source}", settings.join(", ")))
    }
}

#[cfg(test)]
mod tests {
    use cdkfleet_audit::Cause;

    use super::*;
    use crate::install::checkout::with_files;

    fn suggested(cause: Cause, message: &str) -> String {
        let (scratch, _) = with_files(&[
            ("infra/cdk.json", r#"{"context": {"team": "a"}}"#),
            ("infra/package.json", r#"{"scripts": {"synth": "cdk synth -c team=b -c \"stage=dev\""}}"#),
            ("other/cdk.json", "{}"),
            ("other/deploy.sh", "cdk deploy -c stage=other"),
            (
                ".github/deploy.yml",
                "env:\r\n  REGION_NAME: 'north'\r\nrun: cdk deploy \\\r\n --context stage=prod -c vpc=${{ vars.VPC }} -c token=hunter2",
            ),
        ]);
        let settings = AppSettings { path: "infra".to_owned(), ..AppSettings::default() };
        with_suggestions(
            Failure::lasting(cause, message.to_owned()),
            &scratch.path().canonicalize().unwrap(),
            &settings,
        )
        .message
    }

    #[test]
    fn every_key_that_the_scripts_pass_is_offered_at_once_without_secrets() {
        assert_eq!(
            suggested(CauseKind::ContextMissing.into(), "No stage"),
            "No stage. The repository's scripts pass this `context`: stage = \"dev\" or \"prod\", token (computed), \
             vpc (computed) (in .github/deploy.yml, infra/package.json)"
        );
    }

    #[test]
    fn a_variable_is_offered_only_if_the_error_names_it() {
        assert!(suggested(CauseKind::VariableMissing.into(), "No REGION_NAME").contains("REGION_NAME = \"north\""));
        assert_eq!(suggested(CauseKind::AppError.into(), "SyntaxError"), "SyntaxError");
    }
}
