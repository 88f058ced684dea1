//! What replacing one set of templates with another does, as far as the templates say.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::grants;
use crate::limits::NESTED_STACKS;
use crate::live::{Member, normal};

/// Types, or whole services, whose resources hold what a template cannot make again.
const DATA: &str = "S3::Bucket S3Express::DirectoryBucket S3Tables:: S3Vectors:: DynamoDB:: RDS::DBInstance RDS::DBCluster \
    RDS::GlobalCluster DocDB::DBCluster DocDBElastic:: Neptune::DBCluster NeptuneGraph:: Redshift::Cluster RedshiftServerless::Namespace \
    DSQL:: EFS::FileSystem FSx:: EC2::Volume EC2::Instance ElastiCache::CacheCluster ElastiCache::ReplicationGroup \
    ElastiCache::ServerlessCache MemoryDB::Cluster OpenSearchService::Domain Elasticsearch::Domain OpenSearchServerless::Collection \
    Kinesis::Stream MSK::Cluster MSK::ServerlessCluster AmazonMQ::Broker SQS::Queue Logs::LogGroup KMS::Key SecretsManager::Secret \
    Cognito::UserPool ECR::Repository Backup::BackupVault Timestream:: Cassandra:: QLDB::Ledger Glue::Database Glue::Table \
    CodeCommit::Repository CodeArtifact::Repository Route53::HostedZone DirectoryService::";

pub fn holds_data(kind: &str) -> bool {
    let kind = kind.trim_start_matches("AWS::");
    DATA.split_whitespace().any(|known| kind == known || (known.ends_with("::") && kind.starts_with(known)))
}

/// A resource that leaves its stack.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Loss {
    /// Its logical id, after those of the nested stacks that lead to it.
    pub path: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub is_retained: bool,
}

/// The resources of a stack and of all that is nested in it, by path.
#[derive(Default)]
pub struct Family(BTreeMap<String, Value>);

impl Family {
    /// None if a template is not among `bodies`.
    pub fn of(members: &[Member], bodies: &HashMap<String, String>) -> Option<Self> {
        let parsed = members.iter().map(|it| Some(normal::template(serde_json::from_str(bodies.get(&it.hash)?).ok()?)));
        let parsed: Vec<Value> = parsed.collect::<Option<_>>()?;
        let (mut family, mut pending) = (Self::default(), Vec::from_iter(members.first().map(|_| (String::new(), 0))));
        for _ in 0..=NESTED_STACKS {
            let Some((prefix, at)) = pending.pop() else { return Some(family) };
            let resources = parsed.get(at)?["Resources"].as_object().into_iter().flatten();
            family.0.extend(resources.map(|(id, it)| (format!("{prefix}{id}"), it.clone())));
            pending.extend(members[at].children.iter().map(|(id, &child)| (format!("{prefix}{id}/"), child)));
        }
        None
    }

    /// What `next` no longer has. The policy that decides its fate is the deployed one.
    pub fn lost_in(&self, next: &Self) -> Vec<Loss> {
        let is_retained = |path: &str| {
            let holders = path.match_indices('/').map(|(at, _)| &path[..at]).chain([path]);
            holders
                .filter(|it| !next.0.contains_key(*it))
                .any(|it| self.0.get(it).is_some_and(|it| keeps(it, "DeletionPolicy")))
        };
        let gone = self.0.iter().filter(|(path, _)| !next.0.contains_key(*path));
        gone.map(|(path, it)| Loss {
            path: path.clone(),
            kind: it["Type"].as_str().unwrap_or_default().to_owned(),
            is_retained: is_retained(path),
        })
        .collect()
    }

    /// The access that `next` gives and this does not, in words.
    pub fn broadened_in(&self, next: &Self) -> Vec<String> {
        grants::broadening(&self.0, &next.0)
    }
}

fn keeps(resource: &Value, policy: &str) -> bool {
    resource[policy].as_str().is_some_and(|it| it.starts_with("Retain"))
}
