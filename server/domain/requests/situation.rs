//! What each kind of request does to a namespace's spec, and what its approver should weigh.

use strum::VariantArray;

use super::{AccessAsk, Ask, ExceptionAsk, ExtendAsk, NamespaceAsk, PermissionAsk, RolloutAsk};
use crate::{
    domain::{
        DateTime,
        admission::Exception,
        bundles::{self, Control, Grant, Offer, OperatorGrant, Origin, Revision, Spec},
        clusters::Cluster,
        listed,
        people::subject::{Subject, SubjectKind},
        quota::resources::Resources,
        tenancy::{adoption::Survey, profile::Profile, settings::Settings, tenant::Tenant},
        values::{names::RoleName, span::Span},
    },
    error::{Error, Result},
};

/// The world as a request about one namespace finds it.
pub struct Situation<'a> {
    pub now: DateTime,
    pub settings: &'a Settings,
    /// The tenant that will hold the namespace.
    pub tenant: &'a Tenant,
    pub cluster: &'a Cluster,
    /// The profile that the request names, or else the latest revision of the namespace's own.
    pub profile: Profile,
    pub current: Option<&'a Revision>,
    /// The revision that a rollback names.
    pub earlier: Option<Spec>,
    pub survey: Option<&'a Survey>,
    /// Why the cluster enforces no guardrail, if it is known not to.
    pub unguarded: Option<String>,
    /// What the operator that the request names needs.
    pub offer: Option<Offer>,
}

fn lasting(span: Option<Span>) -> String {
    span.map(|span| format!(" for {}", span.in_words())).unwrap_or_default()
}

impl Situation<'_> {
    /// Makes the change to `spec`, and returns it in one sentence.
    pub(super) fn change(&self, ask: &Ask, spec: &mut Spec) -> Result<String> {
        let name = spec.name.clone();
        if spec.life.frozen() && !matches!(ask, Ask::Extend(_) | Ask::Release(_) | Ask::Transfer(_))
        {
            return Err(Error::conflict(format!("{name} is frozen. Restore or extend it first.")));
        }
        Ok(match ask {
            Ask::Namespace(ask) => self.create(ask, spec)?,
            Ask::Quota(ask) => {
                set_quota(spec, &ask.quota)?;
                format!("Change the quota of {name}")
            }
            Ask::Access(ask) => self.give_access(ask, spec)?,
            Ask::Permission(ask) => {
                spec.grant(self.permission(ask, spec)?);
                let place =
                    if ask.cluster_wide { "cluster-wide".into() } else { format!("in {name}") };
                format!("{} gets extra rules {place}{}", ask.subject, lasting(ask.expires_in))
            }
            Ask::Operator(ask) => {
                let offer = self.offer.clone().ok_or(Error::NotFound("operator"))?;
                spec.operators.entry(ask.operator.clone()).or_insert(OperatorGrant {
                    offer,
                    request: None,
                    approvers: Vec::new(),
                });
                format!("The operator {} serves {name}", ask.operator)
            }
            Ask::Exception(ask) => self.lift(ask, spec)?,
            Ask::Adopt(_) => {
                spec.found_use = self.survey.map(|survey| survey.used.clone()).unwrap_or_default();
                format!(
                    "Adopt {name} on {} into tenant {}, only observing it",
                    self.cluster.name, spec.tenant
                )
            }
            Ask::Transfer(ask) => {
                let from = std::mem::replace(&mut spec.tenant, ask.to.clone());
                spec.grants.clear();
                spec.guarding.exceptions.clear();
                spec.follow_team(self.tenant, &self.cluster.settings);
                spec.cap(&self.tenant.budget);
                format!("Move {name} from tenant {from} to {}", ask.to)
            }
            Ask::Extend(ask) => self.extend(ask, spec)?,
            Ask::Rollback(ask) => {
                let earlier = self.earlier.as_ref();
                let earlier = earlier.ok_or_else(|| {
                    Error::invalid("revision", format!("{name} has no such revision."))
                })?;
                spec.roll_back(earlier, &self.tenant.budget);
                format!("Roll {name} back to revision {}", ask.revision)
            }
            Ask::Release(ask) => self.release(ask.keep, spec)?,
            Ask::Rollout(ask) => self.roll_out(ask, spec)?,
            Ask::Tenant(_) | Ask::Budget(_) | Ask::Install(_) | Ask::Uninstall(_) => {
                return Err(Error::invalid("kind", "This kind has no namespace."));
            }
        })
    }

    fn create(&self, ask: &NamespaceAsk, spec: &mut Spec) -> Result<String> {
        self.profile.spec.admit(&ask.labels, &ask.annotations)?;
        spec.quota = ask.quota.clone();
        spec.labels = ask.labels.clone();
        spec.annotations = ask.annotations.clone();
        spec.controls = Control::VARIANTS.iter().copied().collect();
        spec.life.extend(ask.expires_in, self.now);
        spec.settle(self.tenant, &self.cluster.settings);
        Ok(format!(
            "Create {} on {} with profile {}{}",
            spec.name,
            self.cluster.name,
            ask.profile,
            lasting(ask.expires_in)
        ))
    }

    pub(super) fn grant(
        &self,
        subject: &Subject,
        role: &RoleName,
        lasts: Option<Span>,
        spec: &Spec,
    ) -> Grant {
        let mut subject = subject.clone();
        subject.namespace.take_if(|home| *home == spec.name);
        let ends_at = lasts.map(|span| span.after(self.now));
        Grant {
            ends_at,
            ..Grant::new(subject, role.clone(), Origin::Request, &self.cluster.settings)
        }
    }

    pub(super) fn permission(&self, ask: &PermissionAsk, spec: &Spec) -> Result<Grant> {
        let extra = ask.checked(spec)?;
        let grant = self.grant(&ask.subject, &extra.role(&spec.name), ask.expires_in, spec);
        Ok(Grant { extra: Some(extra), ..grant })
    }

    fn give_access(&self, ask: &AccessAsk, spec: &mut Spec) -> Result<String> {
        let roles = self.settings.roles();
        if !roles.contains(&ask.role) {
            return Err(Error::invalid(
                "role",
                format!("This role is not offered. Choose one of: {}.", listed(roles)),
            ));
        }
        spec.grant(self.grant(&ask.subject, &ask.role, ask.expires_in, spec));
        Ok(format!(
            "{} can {} in {}{}",
            ask.subject,
            bundles::allows(&ask.role),
            spec.name,
            lasting(ask.expires_in)
        ))
    }

    fn lift(
        &self,
        ExceptionAsk { guardrail, expires_in }: &ExceptionAsk,
        spec: &mut Spec,
    ) -> Result<String> {
        let on = spec.guardrails();
        if !on.contains_key(guardrail.as_str()) {
            let offer = if on.is_empty() { "none".into() } else { listed(on.keys()) };
            return Err(Error::invalid(
                "guardrail",
                format!("{} does not have this guardrail. It has: {offer}.", spec.name),
            ));
        }
        spec.guarding
            .lift(Exception { guardrail: guardrail.clone(), ends_at: expires_in.after(self.now) });
        Ok(format!("Lift the guardrail {guardrail} in {} for {}", spec.name, expires_in.in_words()))
    }

    fn extend(&self, ask: &ExtendAsk, spec: &mut Spec) -> Result<String> {
        if ask.forever == ask.expires_in.is_some() {
            return Err(Error::invalid("expires_in", "Give either a duration or forever."));
        }
        if spec.life.ends_at.is_none() && spec.life.deletes_at.is_some() {
            return Err(Error::conflict(format!(
                "{} has no end to move. An owner can restore it.",
                spec.name
            )));
        }
        let had_end = spec.life.ends_at.is_some();
        spec.life.extend(ask.expires_in, self.now);
        Ok(match ask.expires_in {
            Some(span) if had_end => format!("Keep {} for {} more", spec.name, span.in_words()),
            Some(span) => format!("End {} in {}", spec.name, span.in_words()),
            None => format!("Keep {} with no end date", spec.name),
        })
    }

    fn release(&self, keep: bool, spec: &mut Spec) -> Result<String> {
        let (name, life, grace) = (&spec.name, &mut spec.life, self.settings.release_grace);
        if life.protected {
            return Err(Error::conflict(format!(
                "{name} is protected from release. An owner can lift that on its page."
            )));
        }
        if keep {
            *life = bundles::Life { let_go: true, ..Default::default() };
            spec.grants.clear();
            spec.operators.clear();
            spec.guarding.exceptions.clear();
            return Ok(format!(
                "Let {name} go: it stays on the cluster, and Leasehold stops managing it"
            ));
        }
        if life.deletes_at.replace(grace.after(self.now)).is_some() {
            return Err(Error::conflict(format!("{name} is already released.")));
        }
        Ok(format!(
            "Release {name}: freeze it, then delete it and all it holds after {}",
            grace.in_words()
        ))
    }

    fn roll_out(&self, ask: &RolloutAsk, spec: &mut Spec) -> Result<String> {
        spec.profile = self.profile.clone();
        spec.controls.extend(&ask.controls);
        let [labels, annotations] =
            [&ask.labels, &ask.annotations].map(|given| given.clone().unwrap_or_default());
        self.profile.spec.admit(&labels, &annotations)?;
        if ask.labels.is_some() {
            spec.labels = labels;
        }
        if ask.annotations.is_some() {
            spec.annotations = annotations;
        }
        if !ask.quota.is_empty() {
            set_quota(spec, &ask.quota)?;
        }
        spec.settle(self.tenant, &self.cluster.settings);
        let turned_on = if ask.controls.is_empty() {
            String::new()
        } else {
            format!(", turning on {}", listed(&ask.controls))
        };
        Ok(format!(
            "Roll out profile {} revision {} to {}{turned_on}",
            spec.profile.name, spec.profile.revision, spec.name
        ))
    }

    pub(super) fn warnings(&self, ask: &Ask, spec: &Spec) -> Vec<String> {
        let mut warnings = Vec::new();
        match ask {
            Ask::Namespace(_) | Ask::Rollout(_) if !spec.guardrails().is_empty() => {
                let cluster = &self.cluster.name;
                warnings.extend(
                    self.unguarded
                        .iter()
                        .map(|why| format!("Cluster {cluster} enforces no guardrail. {why}")),
                );
                if self.unguarded.is_some()
                    && spec.has(Control::PodSecurity)
                    && !self.cluster.capabilities.pod_security
                {
                    warnings.push(format!(
                        "Cluster {cluster} ignores Pod Security labels: it admits privileged pods."
                    ));
                }
            }
            Ask::Exception(_) => warnings
                .push("What is created while the exception lasts stays after it ends.".into()),
            Ask::Access(AccessAsk { subject, role, expires_in }) => {
                if expires_in.is_none() {
                    warnings.push("This grant has no end.".into());
                } else if role.as_str() == "admin" {
                    warnings.push(
                        "An admin can make bindings of their own, which outlast this grant.".into(),
                    );
                }
                if let Some(home) = subject.namespace.as_ref().filter(|home| **home != spec.name) {
                    warnings.push(format!("Whoever can create pods in {home} gets this role too."));
                } else if subject.kind == SubjectKind::ServiceAccount {
                    warnings.push(format!(
                        "Whoever can create pods in {} gets this role too.",
                        spec.name
                    ));
                }
            }
            Ask::Operator(_) => {
                let unmet = [
                    (Control::Access, "the tenant's people cannot create the operator's resources"),
                    (
                        Control::Network,
                        "its own NetworkPolicies decide whether the operator reaches its pods",
                    ),
                ];
                warnings.extend(unmet.iter().filter(|(control, _)| !spec.has(*control)).map(
                    |(control, outcome)| {
                        format!("Until a roll-out turns on {control} in {}, {outcome}.", spec.name)
                    },
                ));
            }
            Ask::Permission(ask) => warnings = ask.risks(spec),
            Ask::Transfer(_) => {
                warnings.push("Its Secrets and volumes go to the new tenant with it.".into())
            }
            _ => {}
        }
        warnings
    }
}

fn set_quota(spec: &mut Spec, quota: &Resources) -> Result<()> {
    if !spec.has(Control::Quota) {
        return Err(Error::invalid(
            "quota",
            format!("{}'s quota is only observed. Turn it on with a roll-out.", spec.name),
        ));
    }
    spec.quota.extend(quota.clone());
    Ok(())
}
