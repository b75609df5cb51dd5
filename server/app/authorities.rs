//! The authorities that sign this installation's own certificates.

use chrono::Utc;

use super::App;
use crate::{
    access::certificates::{self, Presented},
    error::Result,
    store,
};

/// Signs a new certificate for the host of `url`. It makes an authority when one is due.
pub async fn renew(app: &App, certificate: &Presented, url: &url::Url) -> Result<()> {
    let db = &mut *app.db().await?;
    let now = Utc::now();
    let known = store::authorities::unexpired(db).await?;
    if let Some(successor) = certificates::successor(&known, &app.key, now)? {
        store::authorities::insert(db, &successor).await?;
    }
    // Another replica's may have won.
    let known = store::authorities::unexpired(db).await?;
    Ok(certificate.renew(&known, &app.key, url.host_str().unwrap_or_default(), now)?)
}
