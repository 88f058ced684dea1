//! Which images cdkfleet has pushed itself.

use super::Store;

impl Store {
    /// Whether a deploy of `repo` has logged that it published `image`, which ends in its digest.
    pub async fn has_published(&self, repo: &str, image: &str) -> sqlx::Result<bool> {
        let query = "SELECT EXISTS (
            SELECT FROM deploy_events JOIN deploys ON deploys.id = deploy_events.deploy
            WHERE deploys.request ->> 'repo' = $1 AND aws_id IS NULL AND event = 'publish: ' || $2
        )";
        sqlx::query_scalar(query).bind(repo).bind(image).fetch_one(&self.pool).await
    }
}
