//! Finds the values that a repository's own scripts and workflows give to an app.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use cdkfleet_audit::{Cause, CauseKind, redact};
use regex::Regex;

use super::error::shortened;
use super::inputs::Inputs;
use super::synthesis::{is_in_code, says_lacking};
use super::{Failure, followed_by};
use crate::AppSettings;
use crate::install::checkout::{Checkout, entries, file_name, has_extension, resolve, shown};

const MAX_FILES: usize = 500;
const MAX_NAMES: usize = 20;
const MAX_VALUES: usize = 4;
const VALUE_BYTES: usize = 120;
/// The setting that replaces `app` of cdk.json.
const COMMAND: &str = "command";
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

/// Adds to a failure the inputs that the app may lack, and what the repository passes for them.
pub fn with_suggestions(mut failure: Failure, checkout: &Path, settings: &AppSettings) -> Failure {
    use CauseKind::{AppError, ContextMissing, EnvironmentMissing, VariableMissing};
    let checkout = Checkout::new(checkout);
    let directory = resolve(Path::new(""), &settings.path).unwrap_or_default();
    let sentences = match failure.cause.kind {
        CauseKind::AppSettings => {
            Vec::from_iter(Passed::commands(&scripts(&checkout, &directory)).sentence("The repository's scripts use"))
        }
        AppError if is_in_code(&failure.message) => Vec::new(),
        AppError | ContextMissing | EnvironmentMissing | VariableMissing => {
            about_inputs(&mut failure, &checkout, &directory, settings)
        }
        _ => Vec::new(),
    };
    let message = sentences.iter().fold(failure.message.clone(), |message, sentence| followed_by(&message, sentence));
    Failure { message, ..failure }
}

/// Also narrows the failure's cause, if its error names an input that the app reads and is not given.
fn about_inputs(failure: &mut Failure, checkout: &Checkout, directory: &Path, settings: &AppSettings) -> Vec<String> {
    use CauseKind::{AppError, ContextMissing, EnvironmentMissing, VariableMissing};
    let committed = checkout.json(directory.join("cdk.json"));
    let cached = checkout.json(directory.join("cdk.context.json"));
    let is_unset = |key: &String| {
        !settings.context.contains_key(key) && committed["context"][key].is_null() && cached[key].is_null()
    };
    let mut read = Inputs::of(checkout, directory);
    read.context_keys.retain(is_unset);
    read.variables.retain(|name| !settings.env.contains_key(name) && !name.starts_with("CDK_DEFAULT_"));
    let is_separator = |letter: char| !letter.is_alphanumeric() && !"_-/".contains(letter);
    let words: BTreeSet<String> = failure.message.split(is_separator).map(str::to_owned).collect();

    let mut sentences = Vec::new();
    if failure.cause.subject.is_none() && says_lacking(&failure.message) {
        let key = read.context_keys.iter().find(|key| words.contains(*key));
        let variable = read.variables.iter().find(|name| words.contains(*name));
        match (failure.cause.kind, key, variable) {
            (AppError | VariableMissing, _, Some(name)) => {
                sentences.push(format!("The app reads the variable {name}, which is not in its `env`"));
                failure.cause = Cause::about(VariableMissing, name);
            }
            (AppError | ContextMissing, Some(key), _) => failure.cause = Cause::about(ContextMissing, key),
            _ => {}
        }
    }

    let scripts = scripts(checkout, directory);
    let may_lack_value = ["undefined", "None", "NoneType", "null"].iter().any(|word| words.contains(*word));
    if failure.cause.kind == ContextMissing || (failure.cause.kind == AppError && may_lack_value) {
        let keys: Vec<&str> = read.context_keys.iter().take(MAX_NAMES).map(String::as_str).collect();
        if !keys.is_empty() {
            sentences.push(format!("The app reads these keys, which are not in its `context`: {}", keys.join(", ")));
        }
        let mut context = Passed::context(&scripts);
        context.0.retain(|key, _| is_unset(key));
        sentences.extend(context.sentence("The repository's scripts pass this `context`:"));
    }

    // An app that lacks one variable often lacks the next too.
    let others = read.variables.iter().filter(|name| failure.cause.subject.as_ref() != Some(name));
    let others: Vec<&str> = others.take(MAX_NAMES).map(String::as_str).collect();
    if failure.cause.kind == VariableMissing && !others.is_empty() {
        sentences.push(format!("Its sources also read {}", others.join(", ")));
    }
    let mut variables = Passed::variables(&scripts);
    variables.0.retain(|name, values| {
        let is_wanted = match failure.cause.kind {
            EnvironmentMissing => name.starts_with("CDK_DEFAULT_"),
            // pydantic names a setting in lower case.
            VariableMissing => {
                words.contains(name) || words.contains(&name.to_lowercase()) || read.variables.contains(name)
            }
            _ => words.contains(name),
        };
        is_wanted && !values.is_empty() && !settings.env.contains_key(name)
    });
    sentences.extend(variables.sentence("The repository's scripts set this `env`:"));
    sentences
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
                passed.add(COMMAND, &found[1], file);
            }
        }
        passed
    }

    fn add(&mut self, name: &str, value: &str, file: &Path) {
        let values = self.0.entry(name.to_owned()).or_default();
        let value = value.trim_matches(['"', '\'']);
        // A command tells where the app starts even if part of it is computed.
        let is_computed = value.contains(['$', '<', '{', '[']) && name != COMMAND;
        let is_plain = !value.is_empty() && !is_computed && value.len() <= VALUE_BYTES;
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
    fn an_error_that_names_a_key_which_the_app_reads_is_about_that_key() {
        let app = "app.node.tryGetContext('accessType'); app.node.getContext(\"team\"); process.env.OWNER;";
        let (scratch, _) = with_files(&[("app.ts", app), ("cdk.json", r#"{"context": {"team": "a"}}"#)]);
        let root = scratch.path().canonicalize().unwrap();
        let cause = |error: &str| {
            let failure = Failure::lasting(CauseKind::AppError.into(), error.to_owned());
            with_suggestions(failure, &root, &AppSettings::default()).cause
        };
        assert_eq!(cause("Error: accessType should be ipv4"), Cause::about(CauseKind::ContextMissing, "accessType"));
        assert_eq!(cause("Error: OWNER is required"), Cause::about(CauseKind::VariableMissing, "OWNER"));
        assert_eq!(cause("Error: team is required"), CauseKind::AppError.into());
        assert_eq!(cause("ReferenceError: accessType is not defined"), CauseKind::AppError.into());
    }

    #[test]
    fn a_variable_is_offered_only_if_the_error_names_it() {
        assert!(suggested(CauseKind::VariableMissing.into(), "No REGION_NAME").contains("REGION_NAME = \"north\""));
        assert_eq!(suggested(CauseKind::AppError.into(), "SyntaxError"), "SyntaxError");
    }
}
