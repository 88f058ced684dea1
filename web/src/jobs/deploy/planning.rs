//! Freezes an assembly and puts it before the gate. Nothing here writes to AWS.

use anyhow::{Context as _, Result, bail, ensure};
use cdkfleet_audit::Selection;
use cdkfleet_audit::deploy::{Family, Parcel, Reason, Step, StepState};
use cdkfleet_audit::live::{Cell, Environment, Verdict};
use cdkfleet_audit::placement::unplaced_path;
use cdkfleet_audit::report::{AssemblyRow, Report, Source, Stack, Status};
use indicatif::ProgressBar;

use super::{Run, snapshot};
use crate::config::Repo;
use crate::jobs::{drift, inspect};
use crate::store::deploys::{DeployState, Remedy};
use crate::store::lists;
use crate::store::paging::Params;

impl Run<'_> {
    pub(super) async fn plan(&mut self) -> Result<()> {
        if self.deploy.plan.steps.is_empty() {
            self.deploy.plan.ruling = Default::default();
            match self.deploy.request.remedy {
                Remedy::Deploy => self.plan_deploy().await?,
                Remedy::Revert => self.plan_revert().await?,
                Remedy::Retire => self.deploy.plan.steps = self.plan_retirement().await?,
            }
            self.weigh_freeze().await?;
            self.deploy.plan.raise_data_loss();
            if let Some(first) = self.deploy.plan.ruling.refusals.first() {
                return self.end(DeployState::Refused, &format!("Refused. {}.", first.message)).await;
            }
            if self.deploy.request.is_dry_run {
                let verdict =
                    if self.deploy.lacks_consent() { "It would need consent" } else { "The gate has no objection" };
                return self.end(DeployState::Previewed, &format!("{verdict}, and this was a dry run.")).await;
            }
            if let Some(name) = &self.deploy.plan.digest {
                self.share_snapshot(name).await?;
            }
            self.save("plan", &self.deploy.plan.digest.clone().unwrap_or_default()).await?;
        } else if self.deploy.request.remedy != Remedy::Retire {
            // Time has passed while it waited for consent, and the preview writes to AWS.
            self.thaw().await?;
            for at in 0..self.deploy.plan.steps.len() {
                self.require_authority(at).await?;
            }
        }
        self.preview().await
    }

    pub(super) async fn weigh_freeze(&mut self) -> Result<()> {
        if let Some((actor, reason)) = self.context.store.freeze().await? {
            self.deploy.plan.ruling.refuse(Reason::Frozen, format!("Deploys were frozen by {actor}: {reason}"));
        }
        Ok(())
    }

    async fn plan_deploy(&mut self) -> Result<()> {
        let (context, name) = (self.context.clone(), self.deploy.request.repo.clone());
        let (repo, recorded, row) = self.recorded().await?;
        let plan = &mut self.deploy.plan;
        plan.ruling.weigh_assembly(&row, &recorded.stacks);
        let (true, Some(repo)) = (plan.ruling.refusals.is_empty(), repo) else { return Ok(()) };
        plan.commit =
            context.store.first(&lists::REPOSITORIES, &Params::of(&[("name", &name)])).await?.and_then(|it| it.commit);
        let (shared, commit, own) = (context.clone(), plan.commit.clone(), row.clone());
        let frozen = tokio::task::spawn_blocking(move || {
            inspect::with_assembly(&shared, &repo, commit, &own, |it| snapshot::freeze(&shared, it))
        });
        let (digest, source) = frozen.await??;
        plan.digest = Some(digest);
        plan.source = source;

        self.thaw().await?;
        let thawed = self.thawed.clone().context("the snapshot was not opened")?;
        let (shipment, ruling) = (&thawed.1, &mut self.deploy.plan.ruling);
        let is_shipped = |assembly: &Option<String>, id: &str| {
            assembly.as_ref() == Some(&row.path) && shipment.parcels.iter().any(|it| it.stack.id == id)
        };
        ruling.weigh_shipment(shipment, &context.config.policies());
        // The rules that span repositories have been judged on the record.
        ruling.weigh_findings(recorded.findings.iter().filter(|it| {
            it.export.is_some()
                && it.live.is_none()
                && is_shipped(&it.assembly, it.stack.as_deref().unwrap_or_default())
        }));
        if !ruling.refusals.is_empty() || !self.check_assets(shipment).await? {
            return Ok(());
        }

        let mut fleet = drift::recheck(&context, &|_| false, &ProgressBar::hidden()).await?.fleet;
        for parcel in shipment.parcels.iter().filter(|_| row.placement.is_some()) {
            self.deploy.plan.ruling.weigh_placement(parcel, &fleet);
        }
        context.store.save_templates(&shipment.templates).await?;
        // A stack that a placed one depends on may be recorded with another assembly of the same app.
        let is_shipped_elsewhere = |stack: &Stack| {
            let place = |stack: &Stack| (stack.account.clone(), stack.region.clone(), stack.name.clone());
            stack.assembly.as_deref().map(unplaced_path) == Some(unplaced_path(&row.path))
                && shipment.parcels.iter().any(|parcel| place(&parcel.stack) == place(stack))
        };
        fleet.stacks.retain(|it| it.repo != name || !(is_shipped(&it.assembly, &it.id) || is_shipped_elsewhere(it)));
        fleet.stacks.extend(shipment.parcels.iter().map(|it| it.stack.clone()));
        // The snapshot has been read whole, whatever became of the latest scan.
        fleet.doubts.retain(|it| it.repo != name);
        for recorded in fleet.assemblies.iter_mut().filter(|other| other.repo == name && other.path == row.path) {
            recorded.status = Status::Ok;
        }
        let (fleet, verdict) = context.store.verdict_on(fleet).await?;
        for parcel in &shipment.parcels {
            if let Some(cell) = self.deploy.plan.ruling.weigh_deployment(parcel, &verdict, &fleet.environments) {
                let step = self.step_for(parcel, cell, &verdict, &fleet.environments).await?;
                self.deploy.plan.steps.push(step);
            }
        }
        Ok(())
    }

    async fn step_for(
        &self,
        parcel: &Parcel,
        cell: &Cell,
        verdict: &Verdict,
        environments: &[Environment],
    ) -> Result<Step> {
        let bodies = self.context.store.templates(&[&cell.code[..], &cell.deployed].concat()).await?;
        let (code, deployed) = Family::of(&cell.code, &bodies)
            .zip(Family::of(&cell.deployed, &bodies))
            .context("a template could not be read")?;
        let mut step = described(&parcel.stack.id, parcel.place(), verdict, environments);
        step.consumers.retain(|it| it.repo.as_ref() != Some(&parcel.stack.repo));
        (step.after, step.differences) = (parcel.after.clone(), cell.differences.clone());
        (step.losses, step.broadening) = (deployed.lost_in(&code), deployed.broadened_in(&code));
        let changes_outputs = |it: &Step| {
            // AWS keeps an imported value as it is. Any other may change with a resource, while its text stays the same.
            let may_shift = parcel.reads_from.get(&it.stack) == Some(&true)
                && (it.state == StepState::Deferred || !it.differences.is_empty());
            it.deployed.is_none()
                || may_shift
                || it.differences.iter().any(|it| it.path.first().is_some_and(|it| it == "Outputs"))
        };
        if self.deploy.plan.steps.iter().any(|it| parcel.reads_from.contains_key(&it.stack) && changes_outputs(it)) {
            step.state = StepState::Deferred;
        }
        Ok(step)
    }

    /// The repository's settings, its record, and the assembly that the request means.
    pub(super) async fn recorded(&self) -> Result<(Option<Repo>, Report, AssemblyRow)> {
        let (context, request) = (self.context, &self.deploy.request);
        let (store, name) = (&context.store, &request.repo);
        let configured = context.config.repos().find(|it| it.name == *name).cloned();
        store.register("cdkfleet", "config", configured.as_slice()).await?;
        let repo = store.source(name).await?;
        let known =
            store.first(&lists::REPOSITORIES, &Params::of(&[("name", name)])).await?.filter(|it| it.name == *name);
        let known = known.with_context(|| format!("no repository named `{name}` is configured"))?;
        ensure!(repo.is_some() || known.pushed_for.is_some(), "`{name}` is no longer configured");
        // A directory has no commit to go back to, so what is in it now is scanned and deployed.
        if let Some(repo) = repo.clone().filter(|it| it.path.is_some() || known.scanned_at.is_none()) {
            let failures = crate::jobs::scan_all(
                context,
                vec![repo],
                crate::store::queue::ScanEffort::Usual,
                crate::store::FirstScans::Ignore,
                ProgressBar::hidden(),
            )
            .await?;
            ensure!(failures.is_empty(), failures.join("; "));
        }
        let report = store.report(Some(std::slice::from_ref(name)), false).await?;
        let app = request.app.as_deref().map(|it| it.trim_start_matches("./").trim_end_matches('/'));
        let is_named = |it: &&AssemblyRow| {
            app.is_none_or(|app| it.path == app || (it.app.as_deref() == Some(app) && !it.superseded))
        };
        let mut rows: Vec<&AssemblyRow> = report.assemblies.iter().filter(is_named).collect();
        if rows.len() > 1 {
            let selection = Selection::new(&request.stacks)?;
            let has_match = |row: &AssemblyRow| {
                report.stacks.iter().any(|it| it.assembly.as_ref() == Some(&row.path) && selection.selects(&it.id))
            };
            rows.retain(|it| {
                !it.superseded
                    && !it.snapshot
                    && (has_match(it) || (it.status == Status::Incomplete && it.source == Source::Disk))
            });
            if rows.iter().any(|it| has_match(it)) {
                rows.retain(|it| has_match(it));
            }
        }
        let [row] = rows[..] else {
            let all: Vec<&str> = report.assemblies.iter().map(|it| &*it.path).collect();
            let fault = match app.filter(|_| !report.assemblies.iter().any(|it| is_named(&it))) {
                Some(app) => format!("`{name}` has no app at `{app}`"),
                None => format!("the stacks are not in exactly one app of `{name}`"),
            };
            bail!("{fault}. Choose one with --app: {}", all.join(", "));
        };
        let row = row.clone();
        Ok((repo, report, row))
    }
}

/// A step with what is deployed in its place, and who reads that.
pub(super) fn described(id: &str, place: (&str, &str, &str), verdict: &Verdict, environments: &[Environment]) -> Step {
    let (mut step, (account, region, name)) = (Step::new(id, place), place);
    let here = environments.iter().filter(|it| (&*it.account, &*it.region) == (account, region));
    let live = here.flat_map(|it| &it.snapshot.stacks).find(|it| it.name == name && !it.is_placeholder());
    step.deployed = live.map(|it| (it.id.clone(), it.revision.clone()));
    let reads = verdict.edges.iter().filter(|it| {
        it.producer.as_ref().is_some_and(|it| {
            (it.account.as_deref(), it.region.as_deref(), &*it.name) == (Some(account), Some(region), name)
        })
    });
    step.consumers = reads.map(|it| it.consumer.clone()).collect();
    step.consumers.sort();
    step.consumers.dedup();
    step
}
