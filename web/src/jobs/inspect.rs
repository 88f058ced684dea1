//! The blocking part of a scan: reads, clones, synthesizes and audits one repository.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use cdkfleet_audit::report::{AssemblyRow, Source, Status};
use cdkfleet_audit::{Contents, Options, Ownership, RepoAudit, Synthesized, audit_repository, find_contents, rules};
use cdkfleet_repos::{
    App, AppSettings, Failure, FailureKind, Head, Memo, Mirror, Observer, Purpose, Remote, Synthesizer, digest,
    head_of, is_runnable, remove_tree, sources_digest,
};

use super::Context;
use crate::config::{Mode, Repo};
use crate::store::Results;
use crate::store::rows::SynthesisRow;

const UNREADABLE: &str = "the repository cannot be read";

/// What a repository that has to be cloned or synthesized holds now, known without doing either.
pub struct State {
    head: Option<Head>,
    /// A hash of all that the results depend on.
    pub inputs: String,
}

/// Each submodule that could not be fetched: its path, and why.
type LeftOut = Vec<(String, String)>;

pub struct Built {
    pub results: Results,
    /// The failures that a later try may not have.
    pub troubles: Vec<Failure>,
}

/// The directory to load, if there is nothing to clone or to synthesize.
pub fn only_loads(repo: &Repo) -> Option<&Path> {
    let is_loaded = |path: &&Path| match repo.mode {
        // An assembly on disk cannot stand for an app that is to be built in particular ways.
        Mode::Auto if repo.apps.iter().any(AppSettings::shapes_synthesis) => false,
        Mode::Auto => find_contents(path)
            .map_or(true, |it| !it.assemblies.is_empty() || (it.apps.is_empty() && repo.apps.is_empty())),
        mode => mode == Mode::Load,
    };
    repo.path.as_deref().filter(is_loaded)
}

pub fn load(context: &Context, repo: &Repo, path: &Path) -> Result<Results> {
    let options = Options { placements: &repo.placements(), ..context.config.audit_options() };
    let mut audit = audit_repository(&repo.name, path, &options).context(UNREADABLE)?;
    attribute(&mut audit, repo, path)?;
    Ok(Results { audit, commit: head_of(path).map(|it| it.commit), ..Results::default() })
}

/// `root` is the repository's checkout.
fn attribute(audit: &mut RepoAudit, repo: &Repo, root: &Path) -> std::io::Result<()> {
    let link = repo.source_link();
    audit.attribute(
        &repo.name,
        Some(&root.canonicalize()?),
        Ownership { team: repo.team.as_deref(), source_link: link.as_deref() },
    );
    Ok(())
}

pub fn state(context: &Context, repo: &Repo) -> Result<State> {
    state_at(context, repo, None)
}

/// For a clone, `commit` stands in for the one that the server has now.
fn state_at(context: &Context, repo: &Repo, commit: Option<String>) -> Result<State> {
    let (head, content) = match (&repo.url, repo.path.clone().unwrap_or_default()) {
        (Some(url), _) => {
            let head = Remote::new(url, &context.credentials, &())
                .resolve(&repo.revision())
                .context("the repository cannot be fetched")?;
            (Some(Head { commit: commit.unwrap_or(head.commit), ..head }), String::new())
        }
        (None, path) => (head_of(&path), sources_digest(&path).context(UNREADABLE)?),
    };
    let sources = digest(&(env!("CARGO_PKG_VERSION"), &head, content, &context.config.sandbox));
    let edition = rules::edition(&context.config.audit_options());
    Ok(State { inputs: digest(&(&sources, repo, &context.config.checks.allowed_destinations, edition)), head })
}

/// Where a repository's mirrors, downloads and synthesized assemblies are kept.
pub fn home_of(context: &Context, name: &str) -> Result<PathBuf> {
    context.private_directory(&format!("repos/{}", digest(&name))).context("cannot write to the data directory")
}

pub fn build(context: &Context, repo: &Repo, state: &State, force: bool, observer: &dyn Observer) -> Result<Built> {
    with_checkout(context, repo, state, observer, |synthesizer, left_out| {
        if force {
            synthesizer.forget_all()?;
        }
        let built = examine(context, repo, state, &synthesizer, left_out)?;
        synthesizer.forget_unused()?;
        Ok(built)
    })
}

/// Hands `take` the directory of a recorded assembly, as of `commit`.
pub fn with_assembly<T>(
    context: &Context,
    repo: &Repo,
    commit: Option<String>,
    row: &AssemblyRow,
    take: impl FnOnce(&Path) -> Result<T>,
) -> Result<T> {
    let on_disk = |root: &Path| -> Result<PathBuf> {
        let (root, real) = (root.canonicalize()?, root.join(&row.path).canonicalize()?);
        ensure!(real.starts_with(root), "the assembly has been replaced by a link that leads out of the repository");
        Ok(real)
    };
    if let Some(path) = repo.path.as_ref().filter(|_| row.source != Source::Synthesized) {
        return take(&on_disk(path)?);
    }
    let state = state_at(context, repo, commit)?;
    with_checkout(context, repo, &state, &(), |of_all, left_out| {
        let checkout = of_all.checkout;
        if row.source != Source::Synthesized {
            return take(&on_disk(checkout)?);
        }
        let apps = choose_apps(repo, checkout, &find_contents(checkout)?);
        let synthesizer = Synthesizer { purpose: Purpose::Deploy, ..of_all };
        let app = apps
            .iter()
            .find(|app| app.shown_as == row.path)
            .context("the app is no longer configured as it was scanned; scan again")?;
        ensure!(
            app.settings.variant() == row.variant && lacked(repo, &left_out).is_none(),
            "the app's settings or submodules have changed; scan again"
        );
        let synthesis = synthesizer.synthesize(std::slice::from_ref(app))?.remove(0);
        synthesis
            .failure
            .map_or(Ok(()), |it| Err(anyhow::anyhow!("synthesis failed: {}", cdkfleet_audit::redact(&it.message))))?;
        take(&synthesis.assembly)
    })
}

/// `work` gets a synthesizer for the checkout, and the submodules that could not be fetched.
fn with_checkout<T>(
    context: &Context,
    repo: &Repo,
    state: &State,
    observer: &dyn Observer,
    work: impl FnOnce(Synthesizer, LeftOut) -> Result<T>,
) -> Result<T> {
    let home = home_of(context, &repo.name)?;
    // The lock in the database is lost with its connection, and the work on these files is not.
    let lock = File::open(&home)?;
    lock.lock()?;
    // Its time says when it was last used, and so when it expires.
    lock.set_modified(std::time::SystemTime::now())?;
    let clone = home.join("checkout");
    remove_tree(&clone)?;
    let work = |checkout: &Path, left_out: LeftOut| {
        let inputs = &digest(&(env!("CARGO_PKG_VERSION"), &context.config.sandbox));
        let (sandbox, is_clone, head) = (&context.sandbox, repo.url.is_some(), state.head.as_ref());
        work(
            Synthesizer {
                sandbox,
                checkout,
                is_clone,
                head,
                home: &home,
                inputs,
                observer,
                purpose: Purpose::Audit,
                memo: Memo::default(),
            },
            left_out,
        )
    };
    let done = match (&repo.url, &state.head) {
        (Some(url), Some(Head { commit, .. })) => {
            let mirror = Mirror { directory: &home.join("mirrors"), submodules: repo.submodules.as_ref() };
            let left_out =
                mirror.check_out(Remote::new(url, &context.credentials, observer), &repo.revision(), commit, &clone);
            left_out.context("the repository cannot be fetched").and_then(|it| work(&clone, it))
        }
        _ => {
            let path = repo.path.clone().unwrap_or_default().canonicalize().context(UNREADABLE)?;
            ensure!(
                !home.starts_with(&path),
                "the data directory lies inside the repository; choose another --data-dir"
            );
            work(&path, Vec::new())
        }
    };
    remove_tree(&clone)?;
    done
}

/// Where the operator has listed the submodules, the others are not needed.
fn lacked(repo: &Repo, left_out: &LeftOut) -> Option<String> {
    left_out
        .iter()
        .find(|it| repo.submodules.is_none() || !it.1.contains("`submodules`"))
        .map(|it| format!("the submodule {}", it.0))
}

fn examine(
    context: &Context,
    repo: &Repo,
    state: &State,
    synthesizer: &Synthesizer,
    left_out: LeftOut,
) -> Result<Built> {
    let checkout = synthesizer.checkout;
    synthesizer.observer.report("checking the files");
    let contents = find_contents(checkout).context(UNREADABLE)?;
    let apps = if repo.mode == Mode::Load { Vec::new() } else { choose_apps(repo, checkout, &contents) };
    let present: Vec<String> = contents
        .apps
        .iter()
        .map(|it| it.directory.clone())
        .chain(apps.iter().map(|it| it.settings.path.clone()))
        .collect();
    let is_accounted_for =
        |path: &&String| repo.exclude.matches(path) || apps.iter().any(|it| it.settings.path == **path);
    let options = Options {
        placements: &repo.placements(),
        synthesized: &present.iter().filter(is_accounted_for).cloned().collect::<Vec<_>>(),
        has_own_time: &|file| repo.url.is_none() && cdkfleet_repos::has_own_time(file),
        ..context.config.audit_options()
    };
    let mut audit = audit_repository(&repo.name, checkout, &options).context(UNREADABLE)?;
    // An empty directory may be a volume that is not mounted, but a commit without apps has none.
    audit.blind_spots.retain(|spot| {
        repo.url.is_none() || !present.is_empty() || !contents.assemblies.is_empty() || spot.path != "."
    });
    let (commit, lacked) = (state.head.as_ref().map(|it| it.commit.clone()), lacked(repo, &left_out));

    let (mut syntheses, mut troubles) = (Vec::new(), Vec::new());
    for (app, synthesis) in apps.iter().zip(synthesizer.synthesize(&apps)?) {
        let fresh = Synthesized {
            app: app.settings.path.clone(),
            shown_as: app.shown_as.clone(),
            placement: app.settings.placement(),
            variant: app.settings.variant(),
            lacked: lacked.clone(),
            unpinned: synthesis.is_unpinned,
            unbundled_in: synthesis.audit_only.map(|audit_only| audit_only.sources),
        };
        let failure = synthesis.failure.map(|it| Failure { message: cdkfleet_audit::redact(&it.message), ..it });
        let own = match &failure {
            Some(failure) => fresh.failed(&repo.name, &failure.message),
            None => fresh.audit(&repo.name, &synthesis.assembly, &options),
        };
        syntheses.push(SynthesisRow {
            repo: repo.name.clone(),
            assembly: fresh.shown_as,
            commit: commit.clone(),
            last_whole: commit.clone().filter(|_| own.report.assemblies.iter().all(|it| it.status == Status::Ok)),
            failure: failure.as_ref().map(|it| it.message.clone()),
            log: cdkfleet_audit::redact(&synthesis.log),
            versions: synthesis.versions,
        });
        troubles.extend(failure.filter(|it| it.kind != FailureKind::Lasting));
        audit.append(own);
    }
    let inputs = (troubles.is_empty() && left_out.is_empty()).then(|| state.inputs.clone());
    left_out.into_iter().for_each(|(path, reason)| audit.append(RepoAudit::unchecked(&repo.name, &path, reason)));
    attribute(&mut audit, repo, checkout)?;
    Ok(Built {
        results: Results { audit, commit: commit.clone(), inputs, apps: present, syntheses, pushed: None },
        troubles,
    })
}

/// Each app once for each time that it is configured, or once if it is not.
fn choose_apps(repo: &Repo, checkout: &Path, contents: &Contents) -> Vec<App> {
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
