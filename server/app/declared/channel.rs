//! A declared channel. Its URL and its secret are compared, and never shown.

use secrecy::zeroize::Zeroize;

use super::{Outcome, Run, Step};
use crate::{
    app::channels::{self, ChannelPatch, NewChannel},
    domain::{
        notices::channel::{Channel, ChannelUrl, SigningSecret},
        tenancy::declared,
    },
    error::{Error, Result},
    store,
};

impl Run<'_> {
    pub(super) async fn channel(&self, declared: declared::Channel) -> Result<Step> {
        self.caller.must_oversee()?;
        let step = self.compare_channel(&declared).await?;
        if !self.takes(&step)? || self.dry {
            return Ok(step);
        }
        let declared::Channel { name, kind, url, secret, topics, tenants } = declared;
        match url {
            Some(url) if step.outcome == Outcome::Created => {
                let new = NewChannel { name, kind, url, secret, topics, tenants };
                channels::create(self.app, self.caller, new).await?
            }
            url => {
                let patch =
                    ChannelPatch { url, secret, topics: Some(topics), tenants: Some(tenants) };
                channels::update(self.app, self.caller, &name, patch).await?
            }
        };
        Ok(step)
    }

    async fn compare_channel(&self, declared: &declared::Channel) -> Result<Step> {
        let declared::Channel { name, kind, url, secret, topics, tenants } = declared;
        // Otherwise the answer would tell an auditor whether they have guessed one.
        if url.is_some() || secret.is_some() {
            self.caller.must_be_admin()?;
        }
        let db = &mut *self.app.db().await?;
        let wanted = Channel {
            name: name.clone(),
            kind: *kind,
            topics: topics.clone(),
            tenants: tenants.clone(),
        };
        let wanted = channels::checked(db, wanted, &self.assumed).await?;
        channels::check_signing(&wanted, secret.is_some())?;
        let Some(before) = store::channels::get(db, name).await? else {
            if url.is_none() {
                return Err(Error::invalid(
                    "url",
                    "A new channel needs one. Later it can be left out.",
                ));
            }
            channels::check_new(db, &wanted, secret.is_some()).await?;
            return Ok(Outcome::Created.because(""));
        };
        if before.kind != wanted.kind {
            return Err(Error::invalid("kind", "A channel keeps its kind. Declare another."));
        }
        let mut step = Step::between(Some(&before), &wanted);
        let (sealed_url, sealed_secret) = store::channels::sealed(db, name).await?;
        for (field, given, purpose, sealed) in [
            (
                "URL",
                url.as_ref().map(ChannelUrl::expose),
                ChannelUrl::purpose(name),
                Some(sealed_url),
            ),
            (
                "secret",
                secret.as_ref().map(SigningSecret::expose),
                SigningSecret::purpose(name),
                sealed_secret,
            ),
        ] {
            let (Some(given), Some(sealed)) = (given, sealed) else { continue };
            let mut stored = self.app.key.open(&purpose, &sealed)?;
            if *stored != *given {
                step.outcome = Outcome::Changed;
                step.add_sentence(&format!("Its {field} is replaced"));
            }
            stored.zeroize();
        }
        Ok(step)
    }
}
