//! The fields of a request of any kind: what there is to choose from, and the draft that the
//! choices make.

use strum::VariantArray;

use super::fields::own_fields;
use crate::{
    app::{
        clusters,
        namespaces::{self, Address, NamespaceView},
        operators, profiles, settings, tenants,
    },
    domain::{
        bundles::Control,
        listed,
        quota::{budget::Meter, resources::Resources},
        requests::{Draft, Kind},
        tenancy::profile::Profile,
        values::names::{ClusterName, OperatorName, ProfileName, RoleName, TenantName},
    },
    web::pages::{form::Field, prelude::*},
};

pub struct Composer {
    pub kind: Kind,
    pub kinds: Vec<Kind>,
    pub tenants: Vec<TenantName>,
    pub clusters: Vec<ClusterName>,
    pub profiles: Vec<ProfileName>,
    /// Namespaces as `cluster/name`.
    pub places: Vec<String>,
    pub roles: Vec<RoleName>,
    pub operators: Vec<OperatorName>,
    /// The chosen profile.
    pub profile: Option<Profile>,
    /// The chosen namespace, for a kind that changes one.
    pub namespace: Option<NamespaceView>,
    /// The chosen tenant's budget as it stands.
    pub budget: Vec<Meter>,
    /// What an amount that is left empty will be.
    pub unchanged: Resources,
}

impl Composer {
    /// Also gives the form the first of each choice, which is what a browser shows for one that was
    /// not made.
    pub async fn load(visit: &Visit, form: &mut Form) -> Result<Self> {
        let (app, caller, all) = (&visit.app, &visit.caller, &Paging::all());
        let tenants = tenants::names(app, caller).await?;
        let operators = operators::list(app, caller, all).await?.map(|edition| edition.name).items;
        let offered = |kind: &Kind| match kind {
            Kind::Tenant => true,
            kind if kind.installs() => caller.oversees() && !operators.is_empty(),
            Kind::Adopt => caller.oversees() && !tenants.is_empty(),
            _ => !tenants.is_empty(),
        };
        let kinds: Vec<_> = Kind::VARIANTS.iter().copied().filter(offered).collect();
        let kind = kinds
            .iter()
            .copied()
            .find(|kind| form.value("kind") == Some(&kind.to_string()))
            .unwrap_or(kinds[0]);
        form.suggest("tenant", tenants.first());
        let asker =
            tenants.iter().find(|tenant| !kind.installs() && form.value("tenant") == Some(tenant));
        let clusters = clusters::list(app, caller, all).await?.items.into_iter();
        let open = clusters
            .filter(|cluster| asker.is_none_or(|tenant| cluster.settings.is_open_to(tenant)));
        let clusters: Vec<_> = open.map(|cluster| cluster.name).collect();
        form.confine("cluster", &clusters);
        let mut profiles = profiles::list(app, caller, all).await?.items;
        if !kind.revises() {
            profiles.retain(|profile| asker.is_none_or(|tenant| profile.spec.is_open_to(tenant)));
        }
        let roles = settings::get(app, caller).await?.roles();
        let places =
            if kind.revises() { namespaces::labels(app, caller).await? } else { Vec::new() };

        form.suggest("operator", operators.first());
        form.suggest("cluster", clusters.first());
        form.suggest("place", places.first());
        let names = || profiles.iter().map(|profile| profile.name.as_str());
        form.confine("profile", &names().collect::<Vec<_>>());
        form.suggest("profile", names().find(|name| *name == "small").or(names().next()));
        form.suggest("role", roles.first());
        form.suggest("subject.kind", Some("User"));

        let namespace = match form.value("place").and_then(Address::read).filter(|_| kind.revises())
        {
            Some(at) => form.note(namespaces::get(app, caller, &at).await)?,
            None => None,
        };
        let tenant = match &namespace {
            Some(namespace) => Some(&namespace.summary.tenant),
            None => tenants.iter().find(|tenant| {
                kind != Kind::Tenant && !kind.installs() && form.value("tenant") == Some(tenant)
            }),
        };
        let budget = match tenant {
            Some(tenant) => tenants::get(app, caller, tenant).await?.usage,
            None => Vec::new(),
        };
        let profile =
            profiles.iter().find(|profile| form.value("profile") == Some(&profile.name)).cloned();
        let unchanged = match (&namespace, &profile, kind) {
            (Some(namespace), ..) => namespace.quota.clone(),
            (_, Some(profile), Kind::Namespace) => profile.spec.quota.clone(),
            _ => budget.iter().map(|meter| (meter.resource.clone(), meter.limit)).collect(),
        };
        let profiles = profiles.into_iter().map(|profile| profile.name).collect();
        Ok(Self {
            kind,
            kinds,
            tenants,
            clusters,
            profiles,
            places,
            roles,
            operators,
            profile,
            namespace,
            budget,
            unchanged,
        })
    }

    /// What must be there before this kind can be asked for, if it is not.
    pub fn lack(&self) -> Option<&'static str> {
        match self.kind {
            kind if kind.revises() && self.places.is_empty() => {
                Some("There is no namespace to change yet. Request one first.")
            }
            kind if kind.has_cluster() && !kind.revises() && self.clusters.is_empty() => Some(
                "No cluster is open to this tenant yet. An admin registers one, or opens one to \
                 it.",
            ),
            Kind::Operator if self.operators.is_empty() => {
                Some("No operator is on offer yet. An admin uploads and installs one.")
            }
            _ => None,
        }
    }

    pub fn profile_in_words(&self) -> &str {
        self.profile
            .as_ref()
            .and_then(|profile| profile.spec.description.as_deref())
            .unwrap_or_default()
    }

    /// The further clusters on which the same can be asked.
    pub fn other_clusters(&self, form: &Form) -> Vec<&str> {
        match &self.namespace {
            Some(NamespaceView { summary, .. }) => {
                let places = self.places.iter().filter_map(|place| place.split_once('/'));
                let same_name = places.filter(|(_, name)| *name == summary.name.as_str());
                same_name
                    .map(|(cluster, _)| cluster)
                    .filter(|it| *it != summary.cluster.as_str())
                    .collect()
            }
            None => {
                let names = self.clusters.iter().map(ClusterName::as_str);
                names.filter(|name| Some(*name) != form.value("cluster")).collect()
            }
        }
    }

    /// What happens at the end of a namespace with the chosen profile.
    pub fn end_in_words(&self) -> String {
        match self.profile.as_ref().and_then(|profile| profile.spec.ephemeral) {
            Some(lifetime) => {
                format!("It is deleted at its end, which is within {}.", lifetime.max.in_words())
            }
            None => "At its end it is frozen. It is deleted only if someone approves that.".into(),
        }
    }

    /// The controls that are not on yet in the chosen namespace.
    pub fn observed(&self) -> Vec<Control> {
        let is_off = |control: &Control| {
            self.namespace.as_ref().is_some_and(|view| !view.controls.contains(control))
        };
        Control::VARIANTS.iter().copied().filter(is_off).collect()
    }

    /// Chooses among the grants that requests made in the chosen namespace.
    pub fn grant_field<'a>(&self, form: &'a Form) -> Field<'a> {
        let grants = self.namespace.iter().flat_map(|view| &view.grants);
        let requested = grants.filter_map(|grant| Some((grant.request?, grant)));
        let field = form.select("grant", "The grant").choice("", "Choose one");
        requested.fold(field, |field, (request, grant)| {
            let what = if grant.extra.is_some() { "extra rules" } else { &grant.role };
            let who = grant.subject.sentence_case();
            field.choice(request, format!("{who}: {what}, by request {request}"))
        })
    }

    /// The chosen tenant.
    pub fn payer(&self, form: &Form) -> Option<&TenantName> {
        let of_namespace = self.namespace.as_ref().map(|view| &view.summary.tenant);
        of_namespace.or_else(|| self.tenants.iter().find(|it| form.value("tenant") == Some(it)))
    }

    /// The guardrails of the chosen namespace.
    pub fn guardrails(&self) -> Vec<&str> {
        self.namespace
            .iter()
            .flat_map(|view| &view.guardrails)
            .map(|guardrail| guardrail.name.as_str())
            .collect()
    }

    /// What a request of the chosen profile may set: its labels, then its annotations.
    pub fn allowed(&self) -> [String; 2] {
        let keys = |keys: &[String]| if keys.is_empty() { "none".into() } else { listed(keys) };
        let spec = self.profile.as_ref().map(|profile| profile.spec.clone()).unwrap_or_default();
        [&spec.allowed_labels, &spec.allowed_annotations]
            .map(|list| format!("One key=value on each line. Allowed: {}.", keys(list)))
    }

    pub fn draft(&self, form: &Form, reason: Option<&str>) -> Result<Draft> {
        let mut fields = own_fields(self.kind, form)?;
        let (tenant, cluster, namespace) = match &self.namespace {
            Some(NamespaceView { summary, .. }) => {
                (Some(&*summary.tenant), Some(&*summary.cluster), Some(&*summary.name))
            }
            None if self.kind.revises() => return Err(Error::NotFound("namespace")),
            None if self.kind == Kind::Tenant => (form.value("new_tenant"), None, None),
            None if self.kind.installs() => (None, form.value("cluster"), None),
            None if self.kind == Kind::Budget => (form.value("tenant"), None, None),
            None => (form.value("tenant"), form.value("cluster"), form.value("namespace")),
        };
        for (name, value) in
            [("tenant", tenant), ("cluster", cluster), ("namespace", namespace), ("reason", reason)]
        {
            fields[name] = json!(value);
        }
        fields["kind"] = json!(self.kind);
        if self.kind.spans_clusters() {
            let more = form.words("more_clusters").into_iter();
            fields["more_clusters"] = more.filter(|other| Some(*other) != cluster).collect();
        }
        Draft::read(fields)
    }

    /// Some inputs are not named as the request's fields are.
    pub fn place_faults(&self, form: &mut Form) {
        form.move_faults("subject", "subject.name");
        match self.kind {
            Kind::Tenant => form.move_faults("tenant", "new_tenant"),
            Kind::Rollout => form.move_faults("profile", "new_profile"),
            Kind::Connection => {
                ["to", "from"].into_iter().for_each(|end| form.move_faults(end, "peer"))
            }
            _ => {}
        }
        if self.kind.revises() {
            form.move_faults("namespace", "place");
        }
    }
}
