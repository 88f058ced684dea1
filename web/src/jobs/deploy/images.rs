//! Image assets: whether they can be built, whether one that is already in ECR can be trusted, and
//! their build.

use std::path::Path;

use anyhow::{Context as _, Result};
use cdkfleet_audit::deploy::{Concern, ImageBuild, Parcel, Reason, Store};
use cdkfleet_repos::sandbox::{Image, ImageBuilder, RegistryLogin};

use super::Run;

/// An image asset at one of its destinations.
pub(super) struct ImageAsset<'a> {
    pub parcel: &'a Parcel,
    pub context: &'a Path,
    pub build: &'a ImageBuild,
    pub store: &'a Store,
}

impl Run<'_> {
    /// Refuses what cannot be built and raises what needs consent. Returns whether the image must
    /// be built.
    pub(super) async fn check_image(&mut self, asset: &ImageAsset<'_>) -> Result<bool> {
        let context = self.context;
        let account = context.config.account(asset.parcel.place().0)?;
        let repository = self.aws.image_repository(account, asset.store).await?;
        if let Some(digest) = repository.digest_of(&asset.store.key).await? {
            self.accept_existing_image(asset, &digest).await?;
            return Ok(false);
        }
        let address = format!("{}:{}", repository.address().await?, asset.store.key);
        let image = Image { context: asset.context, build: asset.build, address };
        if let Err(error) = context.sandbox.check_image(&ImageBuilder::from_environment(), &image) {
            let message = format!("An image of {} cannot be built: {error:#}", asset.parcel.stack.id);
            self.deploy.plan.ruling.refuse(Reason::Unsupported, message);
        }
        self.accept_builder(asset);
        Ok(true)
    }

    /// Returns false if it needs consent first.
    pub(super) async fn publish_image(&mut self, asset: &ImageAsset<'_>) -> Result<bool> {
        let context = self.context.clone();
        let account = context.config.account(asset.parcel.place().0)?;
        let repository = self.aws.image_repository(account, asset.store).await?;
        let tag = &asset.store.key;
        if let Some(digest) = repository.digest_of(tag).await? {
            return self.accept_existing_image(asset, &digest).await;
        }
        if !self.accept_builder(asset) {
            return Ok(false);
        }
        let address = format!("{}:{tag}", repository.address().await?);
        let (user, password) = repository.login().await?;
        let login = RegistryLogin { user, password };
        let directory = asset.context.to_owned();
        let build = asset.build.clone();
        let built = tokio::task::spawn_blocking(move || {
            let scratch = tempfile::tempdir_in(context.private_directory("thawed")?)?;
            let image = Image { context: &directory, build: &build, address };
            context.sandbox.publish_image(&ImageBuilder::from_environment(), scratch.path(), &image, &login)
        });
        built.await??;
        let digest = repository.digest_of(tag).await?.context("the image was pushed, and ECR does not have it")?;
        self.save("publish", &pinned_name(asset.store, &digest)).await?;
        Ok(true)
    }

    /// An image cannot be compared with its source, and any repository that deploys to the account
    /// can take a tag.
    async fn accept_existing_image(&mut self, asset: &ImageAsset<'_>, digest: &str) -> Result<bool> {
        let context = self.context;
        let (account, region, stack) = asset.parcel.place();
        let image = pinned_name(asset.store, digest);
        if context.store.has_published(&self.deploy.request.repo, &image).await?
            || self.aws.stack_uses_tag(context.config.account(account)?, region, stack, &asset.store.key).await?
        {
            return Ok(true);
        }
        Ok(self.ask_consent(format!(
            "{image} is already in ECR. {stack} does not use it yet and no deploy of this repository pushed it, so \
             another repository may have. It will be deployed as it is, and not built"
        )))
    }

    fn accept_builder(&mut self, asset: &ImageAsset<'_>) -> bool {
        match ImageBuilder::from_environment() {
            ImageBuilder::Engine(client) if self.context.config.sandbox.enabled => self.ask_consent(format!(
                "The image {} will be built with `{client}`, outside the sandbox. Its Dockerfile can reach whatever \
                 that engine can, instance metadata included",
                asset.store.key
            )),
            _ => true,
        }
    }

    /// Raises a concern, and returns whether it has been consented to.
    pub(super) fn ask_consent(&mut self, message: String) -> bool {
        let concern = Concern::new(message, false);
        let is_consented = self.deploy.consented.contains(&concern.key);
        self.deploy.plan.ruling.raise(concern);
        is_consented
    }
}

fn pinned_name(store: &Store, digest: &str) -> String {
    format!("{}:{}@{digest}", store.name, store.key)
}
