//! Installs for npm, pnpm and yarn, with install scripts off.

use std::path::{Path, PathBuf};

use cdkfleet_audit::read_text;
use globset::GlobBuilder;
use saphyr::{LoadableYamlNode, Yaml};
use serde_json::{Map, Value};
use walkdir::WalkDir;

use super::app::read_object;
use super::install::{Plan, online_step, upwards};
use crate::sandbox::Step;

const MAX_NESTED: usize = 50;
const LIST_VERSIONS: &str = r#"node -e '
const up = (it) => (it == path.dirname(it) ? [] : [it, ...up(path.dirname(it))]), directories = up(process.cwd());
const read = (...parts) => { try { return JSON.parse(fs.readFileSync(path.join(...parts, "package.json"))) } catch { return {} } };
for (const own of directories.map((it) => read(it))) for (const name in { ...own.dependencies, ...own.devDependencies }) {
  const version = directories.map((it) => read(it, "node_modules", name).version).find(Boolean);
  if (version) console.log("=", name, version);
}'"#;

pub fn plan(checkout: &Path, app: &Path) -> Plan {
    let packages: Vec<&Path> = upwards(checkout, app).filter(|it| it.join("package.json").is_file()).collect();
    let uses_cdk = |directory: &&&Path| dependencies(checkout, directory).keys().any(|name| name.contains("aws-cdk"));
    let Some(&package) = packages.iter().find(uses_cdk).or(packages.first()) else { return Plan::default() };
    let (step, is_pinned) = install(checkout, workspace_of(checkout, package));
    Plan { main: Some(step), nested: Vec::new(), is_unpinned: !is_pinned, list_versions: Some(LIST_VERSIONS) }
}

/// Adds the packages below `app`, and those that it depends on by path.
pub fn add_nested(checkout: &Path, app: &Path, plan: &mut Plan) {
    let is_own = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_foreign = name.starts_with('.')
            || ["node_modules", "cdk.out"].contains(&&*name)
            || entry.path().join("cdk.json").exists();
        entry.file_type().is_dir() && (entry.depth() == 0 || !is_foreign)
    };
    let below =
        WalkDir::new(app).sort_by_file_name().into_iter().filter_entry(is_own).flatten().map(|it| it.into_path());
    let by_path = dependencies(checkout, app)
        .into_iter()
        .filter_map(|(_, it)| app.join(it.as_str()?.strip_prefix("file:")?).canonicalize().ok());
    let packages: Vec<PathBuf> = below.chain(by_path.filter(|it| it.starts_with(checkout))).collect();
    // An app in another language lists only the CDK CLI beside itself, and that is never run.
    let has_needs = |it: &&PathBuf| dependencies(checkout, it).keys().any(|name| name != "aws-cdk");
    for package in packages.iter().filter(has_needs).take(MAX_NESTED) {
        let (step, is_pinned) = install(checkout, workspace_of(checkout, package));
        if plan.main.as_ref() != Some(&step) && !plan.nested.contains(&step) {
            plan.is_unpinned |= !is_pinned;
            plan.nested.push(step);
        }
    }
}

fn manifest(checkout: &Path, package: &Path) -> Map<String, Value> {
    read_object(checkout, &package.join("package.json")).unwrap_or_default()
}

fn dependencies(checkout: &Path, package: &Path) -> Map<String, Value> {
    let manifest = manifest(checkout, package);
    ["dependencies", "devDependencies"]
        .iter()
        .filter_map(|key| manifest.get(*key)?.as_object().cloned())
        .flatten()
        .collect()
}

/// The root of the workspace that lists `package`, or the package itself.
fn workspace_of<'a>(checkout: &'a Path, package: &'a Path) -> &'a Path {
    let lists_it = |root: &&Path| {
        let matches = |pattern: &str| {
            let glob = GlobBuilder::new(pattern.trim_start_matches("./").trim_end_matches('/'))
                .literal_separator(true)
                .build();
            glob.is_ok_and(|glob| package.strip_prefix(root).is_ok_and(|it| glob.compile_matcher().is_match(it)))
        };
        let patterns = members(checkout, root);
        patterns.iter().any(|it| matches(it)) && !patterns.iter().filter_map(|it| it.strip_prefix('!')).any(matches)
    };
    upwards(checkout, package).skip(1).find(lists_it).unwrap_or(package)
}

fn members(checkout: &Path, root: &Path) -> Vec<String> {
    if let Ok(text) = read_text(checkout, &root.join("pnpm-workspace.yaml")) {
        let documents = Yaml::load_from_str(&text).unwrap_or_default();
        let listed = documents.first().and_then(|it| it.as_mapping_get("packages")?.as_sequence());
        return listed.into_iter().flatten().filter_map(|it| it.as_str().map(str::to_owned)).collect();
    }
    let workspaces = manifest(checkout, root).remove("workspaces").unwrap_or_default();
    let listed = workspaces.get("packages").unwrap_or(&workspaces).as_array();
    listed.into_iter().flatten().filter_map(|it| it.as_str().map(str::to_owned)).collect()
}

/// The step, and whether a lockfile decides what it installs.
fn install(checkout: &Path, root: &Path) -> (Step, bool) {
    let has = |name: &str| root.join(name).is_file();
    let mentions = |name: &str, text: &str| read_text(checkout, &root.join(name)).is_ok_and(|it| it.contains(text));
    let manifest = manifest(checkout, root);
    let stated = manifest.get("packageManager").and_then(|it| it.as_str()?.split_once('@'));
    let major = stated.and_then(|(_, version)| version.split('.').next()?.parse::<u32>().ok());
    let tool = match stated {
        Some((tool, _)) => tool,
        None if has("pnpm-lock.yaml") || has("pnpm-workspace.yaml") => "pnpm",
        None if has("yarn.lock") && !has("package-lock.json") => "yarn",
        None => "npm",
    };
    let (script, is_pinned) = match tool {
        "pnpm" => {
            let is_old = mentions("pnpm-lock.yaml", "lockfileVersion: '6");
            let lock = if has("pnpm-lock.yaml") { "--frozen-lockfile" } else { "--no-frozen-lockfile" };
            let get = obtain("pnpm", "pnpm", major.unwrap_or(if is_old { 8 } else { 10 }));
            (
                format!(
                    "{get} && pnpm install {lock} --ignore-scripts --store-dir \"$XDG_CACHE_HOME/pnpm\" --config.manage-package-manager-versions=false"
                ),
                has("pnpm-lock.yaml"),
            )
        }
        "yarn" if major.map_or(mentions("yarn.lock", "__metadata:"), |major| major > 1) => {
            let get = obtain("yarn", "@yarnpkg/cli-dist", major.unwrap_or(4));
            let env = format!("YARN_ENABLE_SCRIPTS=0 YARN_ENABLE_IMMUTABLE_INSTALLS={}", has("yarn.lock"));
            (format!("{get} && {env} yarn install"), has("yarn.lock"))
        }
        "yarn" => {
            let lock = if has("yarn.lock") { " --frozen-lockfile" } else { "" };
            let get = obtain("yarn", "yarn", 1);
            (
                format!("{get} && yarn install{lock} --ignore-scripts --ignore-engines --non-interactive"),
                has("yarn.lock"),
            )
        }
        _ if has("package-lock.json") || has("npm-shrinkwrap.json") => ("npm ci --ignore-scripts".to_owned(), true),
        _ => ("npm install --ignore-scripts".to_owned(), false),
    };
    (online_step(checkout, root, script), is_pinned)
}

/// Downloads a package manager unless this machine has the right major version.
fn obtain(program: &str, package: &str, major: u32) -> String {
    let has_it = format!("cd && {program} --version 2>/dev/null | grep -q '^{major}[.]'");
    format!("({has_it} || npm install --ignore-scripts --prefix tools {package}@{major})")
}
