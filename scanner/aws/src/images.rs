//! Builds images and pushes them to ECR.

use std::path::Path;
use std::process::Stdio;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use cdkfleet_audit::deploy::Store;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::{Account, Aws, AwsError};

/// All that Docker's client is told. It holds no credential of cdkfleet's.
const PASSED_ON: [&str; 5] = ["PATH", "DOCKER_HOST", "DOCKER_CERT_PATH", "DOCKER_TLS_VERIFY", "XDG_RUNTIME_DIR"];

impl Aws {
    /// Returns whether the image had to be built.
    pub async fn publish_image(
        &self,
        account: &Account,
        store: &Store,
        context: &Path,
        options: &[String],
    ) -> Result<bool, AwsError> {
        let role =
            store.role.clone().unwrap_or_else(|| account.policy().bootstrap_role("image-publishing", &store.region));
        let ecr = aws_sdk_ecr::Client::new(&self.assume(account, &store.region, Some(role), None).await?);
        let tag = aws_sdk_ecr::types::ImageIdentifier::builder().image_tag(&store.key).build();
        match ecr
            .describe_images()
            .registry_id(&account.id)
            .repository_name(&store.name)
            .image_ids(tag)
            .send()
            .await
            .map_err(|it| AwsError::of("DescribeImages", it))
        {
            Ok(found) if !found.image_details().is_empty() => return Ok(false),
            Err(error) if error.code != "ImageNotFoundException" => return Err(error),
            _ => {}
        }
        let described = ecr.describe_repositories().registry_id(&account.id).repository_names(&store.name).send().await;
        let described = described.map_err(|it| AwsError::of("DescribeRepositories", it))?;
        let address = described.repositories().first().and_then(|it| it.repository_uri()).unwrap_or_default();
        let (image, home) = (format!("{address}:{}", store.key), tempfile::tempdir()?);
        let options: Vec<&str> = options.iter().map(String::as_str).collect();
        docker(home.path(), context, &[&["build", "--tag", &image], &options[..], &["."]].concat(), "").await?;

        // Only now is there a login, so the build could not have been handed it.
        let tokens =
            ecr.get_authorization_token().send().await.map_err(|it| AwsError::of("GetAuthorizationToken", it))?;
        let login = tokens
            .authorization_data()
            .first()
            .and_then(|it| String::from_utf8(BASE64_STANDARD.decode(it.authorization_token()?).ok()?).ok());
        let (user, password) = login
            .as_deref()
            .and_then(|it| it.split_once(':'))
            .ok_or_else(|| AwsError::other("ECR gave no login".to_owned()))?;
        let (home, registry) = (tempfile::tempdir()?, address.split('/').next().unwrap_or_default());
        docker(home.path(), home.path(), &["login", "--username", user, "--password-stdin", registry], password)
            .await?;
        docker(home.path(), home.path(), &["push", &image], "").await?;
        Ok(true)
    }
}

async fn docker(home: &Path, directory: &Path, arguments: &[&str], input: &str) -> Result<(), AwsError> {
    let program = std::env::var("CDK_DOCKER").unwrap_or_else(|_| "docker".to_owned());
    let mut command = Command::new(&program);
    command
        .env_clear()
        .envs(PASSED_ON.iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
        .env("HOME", home);
    command
        .args(arguments)
        .current_dir(directory)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .kill_on_drop(true);
    let mut child = command.spawn().map_err(|error| {
        AwsError::other(format!("{program} cannot be run ({error}); install it, or set CDK_DOCKER"))
    })?;
    if let Some(mut stdin) = child.stdin.take() {
        let _ = stdin.write_all(input.as_bytes()).await;
    }
    let output = child.wait_with_output().await?;
    let tail = String::from_utf8_lossy(&output.stderr[output.stderr.len().saturating_sub(2000)..]).into_owned();
    if output.status.success() {
        Ok(())
    } else {
        Err(AwsError::other(format!("`{program} {}` failed: {}", arguments[0], tail.trim())))
    }
}
