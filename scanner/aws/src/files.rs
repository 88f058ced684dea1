//! Objects in S3.

use std::fs::File;
use std::path::Path;

use aws_config::{Region, SdkConfig};
use aws_sdk_s3::Client;
use aws_sdk_s3::config::RequestChecksumCalculation;
use aws_sdk_s3::primitives::ByteStream;
use cdkfleet_audit::deploy::Store;

use crate::archive::{digest, is_same};
use crate::signed::dns_suffix;
use crate::{Account, Aws, AwsError};

pub struct Bucket {
    client: Client,
    name: String,
    /// Every request says who must own the bucket, since anyone can create one of any name.
    owner: Option<String>,
}

#[derive(PartialEq)]
pub enum Presence {
    Absent,
    Same,
    /// The SHA-256 of what is there instead.
    Different(String),
}

impl Aws {
    pub async fn asset_bucket(&self, account: &Account, store: &Store) -> Result<Bucket, AwsError> {
        let role =
            store.role.clone().unwrap_or_else(|| account.policy().bootstrap_role("file-publishing", &store.region));
        Ok(Bucket::new(
            &self.assume(account, &store.region, Some(role), None).await?,
            &store.name,
            Some(account.id.clone()),
        ))
    }

    /// A bucket of cdkfleet's own, reached with the base credentials.
    pub async fn own_bucket(&self, name: &str, region: &str) -> Bucket {
        Bucket::new(
            &self.base(&None, region).await.into_builder().region(Region::new(region.to_owned())).build(),
            name,
            None,
        )
    }
}

impl Bucket {
    fn new(config: &SdkConfig, name: &str, owner: Option<String>) -> Self {
        let builder = aws_sdk_s3::config::Builder::from(config).force_path_style(config.endpoint_url().is_some());
        let client =
            Client::from_conf(builder.request_checksum_calculation(RequestChecksumCalculation::WhenRequired).build());
        Self { client, name: name.to_owned(), owner }
    }

    /// The address by which CloudFormation reads an object.
    pub fn url(bucket: &str, key: &str, region: &str) -> String {
        format!("https://s3.{region}.{}/{bucket}/{key}", dns_suffix(region))
    }

    /// Returns whether there is such an object.
    pub async fn download(&self, key: &str, target: &Path) -> Result<bool, AwsError> {
        let reply = self
            .client
            .get_object()
            .bucket(&self.name)
            .key(key)
            .set_expected_bucket_owner(self.owner.clone())
            .send()
            .await;
        match reply.map_err(|it| self.error("GetObject", it)) {
            Ok(object) => {
                Ok(tokio::io::copy(&mut object.body.into_async_read(), &mut tokio::fs::File::create(target).await?)
                    .await
                    .map(|_| true)?)
            }
            Err(error) if error.code == "NoSuchKey" => Ok(false),
            Err(error) => Err(error),
        }
    }

    pub async fn compare(&self, key: &str, own: &Path) -> Result<Presence, AwsError> {
        let (found, own, is_zip) = (tempfile::NamedTempFile::new()?, own.to_owned(), key.ends_with(".zip"));
        if !self.download(key, found.path()).await? {
            return Ok(Presence::Absent);
        }
        let compared = tokio::task::spawn_blocking(move || {
            Ok(if is_same(&own, found.path(), is_zip)? {
                Presence::Same
            } else {
                Presence::Different(digest(File::open(found.path())?)?)
            })
        });
        compared.await.map_err(std::io::Error::other)?
    }

    /// Unless it `may_replace`, it fails if an object has appeared at the key in the meantime.
    pub async fn upload(&self, key: &str, file: &Path, may_replace: bool) -> Result<(), AwsError> {
        let body = ByteStream::from_path(file).await.map_err(std::io::Error::other)?;
        let put = self
            .client
            .put_object()
            .bucket(&self.name)
            .key(key)
            .body(body)
            .set_expected_bucket_owner(self.owner.clone());
        put.set_if_none_match((!may_replace).then(|| "*".to_owned()))
            .send()
            .await
            .map(drop)
            .map_err(|it| self.error("PutObject", it))
    }

    fn error(&self, action: &str, error: impl std::error::Error + aws_sdk_s3::error::ProvideErrorMetadata) -> AwsError {
        let mut error = AwsError::of(&format!("{action} in the bucket {}", self.name), error);
        if let Some(owner) = self.owner.as_ref().filter(|_| error.code == "AccessDenied") {
            error.message += &format!(". The bucket may belong to an account other than {owner}");
        }
        error
    }
}
