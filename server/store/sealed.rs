//! Every column that is encrypted with the secret key.

use sqlx::{AssertSqlSafe, Result, query, query_scalar};

use super::Db;

pub struct Column {
    table: &'static str,
    name: &'static str,
    /// SQL for the purpose that a row's value was sealed for.
    purpose: &'static str,
}

pub const COLUMNS: [Column; 7] = [
    Column { table: "clusters", name: "credential", purpose: "'cluster ' || name" },
    Column {
        table: "operators",
        name: "template",
        purpose: "'operator ' || name || ' ' || version",
    },
    Column { table: "channels", name: "sealed_url", purpose: "'the URL of channel ' || name" },
    Column {
        table: "channels",
        name: "sealed_secret",
        purpose: "'the secret of channel ' || name",
    },
    Column { table: "authorities", name: "key", purpose: "name" },
    Column { table: "idempotency_keys", name: "fingerprint", purpose: "key" },
    Column { table: "idempotency_keys", name: "reply", purpose: "key" },
];

impl Column {
    pub async fn purposes(&self, db: &mut Db) -> Result<Vec<String>> {
        let Self { table, name, purpose } = self;
        let sql = format!("select distinct {purpose} from {table} where {name} is not null");
        query_scalar(AssertSqlSafe(sql)).fetch_all(db).await
    }

    pub async fn values(&self, db: &mut Db, sealed_for: &str) -> Result<Vec<Vec<u8>>> {
        let Self { table, name, purpose } = self;
        let sql = format!("select {name} from {table} where {purpose} = $1 and {name} is not null");
        query_scalar(AssertSqlSafe(sql)).bind(sealed_for).fetch_all(db).await
    }

    /// Does nothing to a value that was replaced meanwhile.
    pub async fn replace(
        &self,
        db: &mut Db,
        sealed_for: &str,
        old: &[u8],
        new: &[u8],
    ) -> Result<()> {
        let Self { table, name, purpose } = self;
        let sql = format!("update {table} set {name} = $3 where {purpose} = $1 and {name} = $2");
        query(AssertSqlSafe(sql)).bind(sealed_for).bind(old).bind(new).execute(db).await.map(drop)
    }
}
