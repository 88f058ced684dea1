//! Local users and their roles.

use cdkfleet_audit::word_enum;
use sqlx::PgConnection;

use super::{Store, audit_log, json};
use crate::secrets::{self, PasswordHash};

word_enum!(
    /// Each may do all that the ones before it may.
    Role { Viewer = "viewer", Auditor = "auditor", Deployer = "deployer", Admin = "admin" }
);

#[derive(Debug, thiserror::Error)]
pub enum ChangeError {
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Database(#[from] sqlx::Error),
}

pub(super) fn refuse_unless(holds: bool, reason: impl Into<String>) -> Result<(), ChangeError> {
    if holds { Ok(()) } else { Err(ChangeError::Refused(reason.into())) }
}

/// Names are compared without regard to case, and cannot imitate another actor in the audit log.
pub(super) fn valid_name(typed: &str) -> Result<String, ChangeError> {
    let name = folded(typed);
    let is_plain = name.chars().all(|it| it.is_ascii_alphanumeric() || "._-@+".contains(it));
    refuse_unless(
        is_plain && (1..=100).contains(&name.len()) && !["schedule", "cdkfleet"].contains(&&*name),
        "a name has up to 100 letters, digits and `._-@+`, and is not `schedule` or `cdkfleet`",
    )?;
    Ok(name)
}

pub(super) fn folded(typed: &str) -> String {
    json::storable(typed.trim()).to_lowercase().chars().take(101).collect()
}

impl Store {
    pub async fn has_users(&self) -> sqlx::Result<bool> {
        sqlx::query_scalar("SELECT EXISTS (SELECT FROM users)").fetch_one(&self.pool).await
    }

    /// While there is no user, returns the secret of a new link that creates the admin.
    pub async fn offer_setup(&self) -> sqlx::Result<Option<String>> {
        let secret = secrets::generate("");
        let insert = sqlx::query(
            "INSERT INTO setup_links SELECT $1, now() + interval '1 day' WHERE NOT EXISTS (SELECT FROM users)",
        );
        Ok((insert.bind(secrets::hash(&secret)).execute(&self.pool).await?.rows_affected() > 0).then_some(secret))
    }

    pub async fn is_setup_open(&self, secret: &str) -> sqlx::Result<bool> {
        let query =
            sqlx::query_scalar("SELECT EXISTS (SELECT FROM setup_links WHERE hash = $1 AND expires_at > now())");
        query.bind(secrets::hash(secret)).fetch_one(&self.pool).await
    }

    /// Creates the first admin, and returns the name.
    pub async fn set_up(&self, secret: &str, name: &str, password: PasswordHash) -> Result<String, ChangeError> {
        let (name, mut transaction) = (valid_name(name)?, self.pool.begin().await?);
        lock_users(&mut transaction).await?;
        let used =
            sqlx::query("DELETE FROM setup_links WHERE hash = $1 AND expires_at > now()").bind(secrets::hash(secret));
        refuse_unless(
            used.execute(&mut *transaction).await?.rows_affected() > 0,
            "this link has been used, or has expired",
        )?;
        insert_user(&mut transaction, &name, &name, Role::Admin, password).await?;
        transaction.commit().await?;
        Ok(name)
    }

    pub async fn add_user(
        &self,
        actor: &str,
        name: &str,
        role: Role,
        password: PasswordHash,
    ) -> Result<(), ChangeError> {
        let mut transaction = self.pool.begin().await?;
        insert_user(&mut transaction, actor, &valid_name(name)?, role, password).await?;
        Ok(transaction.commit().await?)
    }

    /// Adds or updates the user whom a provider vouches for, and returns the name. With no role, removes the user instead.
    pub async fn admit_from_provider(
        &self,
        subject: &str,
        name: &str,
        role: Option<Role>,
    ) -> Result<Option<String>, ChangeError> {
        let (subject, mut transaction) = (json::storable(subject), self.pool.begin().await?);
        lock_users(&mut transaction).await?;
        let known = sqlx::query_as("SELECT name, role FROM users WHERE subject = $1").bind(&subject);
        let known: Option<(String, String)> = known.fetch_optional(&mut *transaction).await?;
        let (name, action, sql) = match (known, role) {
            (None, None) => return Ok(None),
            (Some((name, held)), Some(role)) if held == role.word() => return Ok(Some(name)),
            (Some((name, _)), None) => (name, "user.remove", "DELETE FROM users WHERE name = $1"),
            (Some((name, _)), Some(_)) => (name, "user.role", "UPDATE users SET role = $2 WHERE name = $1"),
            (None, Some(_)) => (
                valid_name(name)?,
                "user.add",
                "INSERT INTO users (name, role, subject) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
            ),
        };
        let word = role.map_or("", Role::word);
        let changed = sqlx::query(sql).bind(&name).bind(word).bind(&subject).execute(&mut *transaction).await?;
        // Joining the two by name would hand the account to whoever can choose that name at the provider.
        refuse_unless(
            changed.rows_affected() > 0,
            format!("another user is called `{name}`; an admin must remove that one first"),
        )?;
        audit_log::append(&mut transaction, "cdkfleet", action, &name, word).await?;
        transaction.commit().await?;
        Ok(role.map(|_| name))
    }

    pub async fn set_role(&self, actor: &str, name: &str, role: Role) -> Result<(), ChangeError> {
        self.change_user(
            actor,
            name,
            ("user.role", role.word()),
            "UPDATE users SET role = $2 WHERE name = $1",
            role.word(),
        )
        .await
    }

    /// Also ends the user's sessions.
    pub async fn set_password(&self, actor: &str, name: &str, password: PasswordHash) -> Result<(), ChangeError> {
        let sql = "WITH ended AS (DELETE FROM sessions WHERE owner = $1), forgiven AS (DELETE FROM sign_in_attempts WHERE name = $1)
                   UPDATE users SET password_hash = $2 WHERE name = $1 AND subject IS NULL";
        self.change_user(actor, name, ("user.password", ""), sql, password.as_str()).await
    }

    /// Also ends the user's sessions and tokens.
    pub async fn remove_user(&self, actor: &str, name: &str) -> Result<(), ChangeError> {
        self.change_user(actor, name, ("user.remove", ""), "DELETE FROM users WHERE name = $1", "").await
    }

    async fn change_user(
        &self,
        actor: &str,
        name: &str,
        (action, detail): (&str, &str),
        sql: &'static str,
        value: &str,
    ) -> Result<(), ChangeError> {
        let (name, mut transaction) = (folded(name), self.pool.begin().await?);
        lock_users(&mut transaction).await?;
        // With no user left, the dashboard would be open to anyone on this machine again.
        const KEEPERS: &str = "SELECT count(*) > 0, count(*) FILTER (WHERE role = 'admin') > 0 FROM users";
        let before: (bool, bool) = sqlx::query_as(KEEPERS).fetch_one(&mut *transaction).await?;
        let changed = sqlx::query(sql).bind(&name).bind(value).execute(&mut *transaction).await?;
        refuse_unless(changed.rows_affected() > 0, format!("there is no user `{name}`"))?;
        let after: (bool, bool) = sqlx::query_as(KEEPERS).fetch_one(&mut *transaction).await?;
        refuse_unless(after >= before, format!("`{name}` is the last admin or the last user; add an admin first"))?;
        audit_log::append(&mut transaction, actor, action, &name, detail).await?;
        Ok(transaction.commit().await?)
    }
}

async fn lock_users(connection: &mut PgConnection) -> sqlx::Result<()> {
    sqlx::query("LOCK TABLE users IN SHARE ROW EXCLUSIVE MODE").execute(connection).await.map(drop)
}

async fn insert_user(
    connection: &mut PgConnection,
    actor: &str,
    name: &str,
    role: Role,
    password: PasswordHash,
) -> Result<(), ChangeError> {
    let insert = sqlx::query(
        "WITH closed AS (DELETE FROM setup_links)
         INSERT INTO users (name, role, password_hash) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
    );
    let inserted = insert.bind(name).bind(role.word()).bind(password.as_str()).execute(&mut *connection).await?;
    refuse_unless(inserted.rows_affected() > 0, format!("there is already a user `{name}`"))?;
    Ok(audit_log::append(connection, actor, "user.add", name, role.word()).await?)
}
