//! The outbox.

use sqlx::{Result, query};

use super::Db;
use crate::domain::notice::Notice;

/// Queues a notice in the caller's transaction, so that it is sent exactly when its cause is committed.
pub async fn queue(db: &mut Db, notice: &Notice) -> Result<()> {
    let sql = "insert into notices (topic, tenant, title, text, path, data, audience, excepted)
        values ($1, $2, $3, $4, $5, $6, $7, $8)";
    let insert = query(sql).bind(notice.topic).bind(&notice.tenant).bind(&notice.title).bind(&notice.text);
    insert.bind(&notice.path).bind(&notice.data).bind(&notice.audience).bind(&notice.except).execute(db).await.map(drop)
}
