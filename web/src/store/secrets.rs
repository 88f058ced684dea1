//! The record's key for the digests of secrets.

use cdkfleet_audit::DigestKey;
use sqlx::PgConnection;

use super::Store;

pub(super) async fn digest_key(connection: &mut PgConnection) -> sqlx::Result<DigestKey> {
    let key: Vec<u8> = sqlx::query_scalar("SELECT key FROM digest_key").fetch_one(connection).await?;
    Ok(DigestKey::new(&key))
}

impl Store {
    pub fn digest_key(&self) -> &DigestKey {
        &self.digest_key
    }
}
