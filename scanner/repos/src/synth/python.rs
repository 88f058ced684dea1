//! Installs for pip and uv, into a virtual environment outside the sources so that no asset picks it up.

use std::path::Path;

use cdkfleet_audit::read_text;

use super::install::{Plan, online_step, upwards};

const NEW_ENVIRONMENT: &str = "python3 -m venv ~/venv";
const OBTAIN_UV: &str = "(uv --version || pip install -q --only-binary :all: --target ~/tools uv) 2>/dev/null";
const LIST_VERSIONS: &str =
    "python3 -c 'import importlib.metadata as m; [print(\"=\", it.name, it.version) for it in m.distributions()]'";

/// `wants_dot_venv` is for a command such as `.venv/bin/python app.py`.
pub fn plan(checkout: &Path, app: &Path, wants_dot_venv: bool) -> Plan {
    let nearest = |name: &str| upwards(checkout, app).find(|it| it.join(name).is_file());
    // Of those in the nearest directory, the last wins.
    let found =
        ["pyproject.toml", "requirements.txt", "uv.lock"].into_iter().filter_map(|name| Some((name, nearest(name)?)));
    let (root, install, is_pinned) =
        match (found.max_by_key(|(_, directory)| directory.components().count()), nearest("uv.lock")) {
            (Some(("requirements.txt", root)), _) => {
                let is_pinned =
                    read_text(checkout, &root.join("requirements.txt")).is_ok_and(|text| pins_everything(&text));
                (
                    root,
                    "pip install --prefer-binary --no-compile --progress-bar off -r requirements.txt".to_owned(),
                    is_pinned,
                )
            }
            // A project without a lockfile of its own is a member of the uv workspace above it.
            (_, Some(root)) => (root, format!("{OBTAIN_UV} && uv sync --frozen --all-packages"), true),
            (Some((_, root)), None) => {
                (root, format!("{OBTAIN_UV} && uv pip install --python ~/venv -r pyproject.toml"), false)
            }
            (None, None) => (app, "true".to_owned(), true),
        };
    let link = if wants_dot_venv { " && ln -s ~/venv .venv" } else { "" };
    let step = online_step(checkout, root, format!("{NEW_ENVIRONMENT} && {install}{link}"));
    Plan { main: Some(step), nested: Vec::new(), is_unpinned: !is_pinned, list_versions: Some(LIST_VERSIONS) }
}

/// Whether the file is a lockfile in effect. One that leaves out jsii has not pinned what the CDK itself depends on.
fn pins_everything(requirements: &str) -> bool {
    let mut lines = requirements
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#') && !line.starts_with("--"));
    lines.all(|line| line.contains("==") && !line.contains('*')) && requirements.contains("jsii==")
}
