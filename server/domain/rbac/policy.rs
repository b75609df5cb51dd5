//! A manifest's roles and bindings, checked and joined into who holds what where.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use super::{Binding, Holder, Rights, RoleId, Rule, Scope, aggregation, allowance::Allowance};
use crate::domain::{
    clipped,
    manifest::{Catalog, Manifest, ManifestError, Object, RBAC_GROUP},
};

const KINDS: [&str; 4] = ["Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding"];

static BUILT_IN: LazyLock<Manifest> = LazyLock::new(|| {
    Manifest::read(include_bytes!("built_in.yaml")).expect("built_in.yaml is valid")
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// Its place among the manifest's objects.
    Manifest(usize),
    BuiltIn,
}

#[derive(Clone, Debug)]
pub struct Role {
    pub source: Source,
    /// With those of the roles that it aggregates.
    pub rights: Rights,
    /// Whether its labels add it to `admin`, `edit` or `view`, and so to every tenant.
    pub extends_tenants: bool,
}

/// The roles that one holder has, cluster-wide or alike in some namespaces.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holding {
    /// Empty for cluster-wide.
    pub namespaces: Vec<String>,
    pub roles: BTreeSet<RoleId>,
}

#[derive(Clone, Debug)]
pub struct Policy {
    pub catalog: Catalog,
    pub roles: BTreeMap<RoleId, Role>,
    /// Of two bindings with one name only the last counts, as with `kubectl apply`.
    pub bindings: Vec<Binding>,
    pub holdings: BTreeMap<Holder, Vec<Holding>>,
}

impl Policy {
    /// Objects that name no namespace count as in `default`: see [`Manifest::place`].
    pub fn read(manifest: &Manifest) -> Result<Self, ManifestError> {
        let mut allowance = Allowance::default();
        let (mut roles, mut role_objects, mut bindings) =
            (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
        let shipped = BUILT_IN.objects.iter().map(|object| (Source::BuiltIn, object));
        let own = manifest
            .objects
            .iter()
            .enumerate()
            .map(|(index, object)| (Source::Manifest(index), object));
        for (source, object) in shipped.chain(own) {
            match source {
                _ if !is_rbac(object)? => {}
                Source::Manifest(index) if object.kind().ends_with("Binding") => {
                    bindings
                        .insert((Scope::of(object), object.name()), Binding::read(index, object)?);
                }
                _ => {
                    let namespace = Scope::of(object).namespace().map(str::to_owned);
                    let id = RoleId { namespace, name: object.name().into() };
                    roles.insert(id.clone(), read_role(object, source, &mut allowance)?);
                    role_objects.insert(id, object);
                }
            }
        }
        aggregation::fill(&mut roles, &role_objects, &mut allowance)?;
        let mut bindings: Vec<_> = bindings.into_values().collect();
        bindings.sort_by_key(|binding| binding.index);
        let mut policy =
            Self { catalog: Catalog::of(manifest), roles, bindings, holdings: BTreeMap::new() };
        policy.holdings = policy.join();
        policy.charge(&mut allowance)?;
        Ok(policy)
    }

    /// Everything that these roles allow. One that is not known adds nothing.
    pub fn rights<'a>(&self, roles: impl IntoIterator<Item = &'a RoleId>) -> Rights {
        let mut rights = Rights::default();
        roles
            .into_iter()
            .filter_map(|id| self.roles.get(id))
            .for_each(|role| rights.add(&role.rights));
        rights
    }

    pub fn each_holding(&self) -> impl Iterator<Item = (&Holder, &Holding)> {
        self.holdings
            .iter()
            .flat_map(|(holder, all)| all.iter().map(move |holding| (holder, holding)))
    }

    /// The holdings of a holder and of the groups that it is in.
    pub fn holdings_of(&self, holder: &Holder) -> Vec<&Holding> {
        holder
            .with_groups()
            .iter()
            .filter_map(|holder| self.holdings.get(holder))
            .flatten()
            .collect()
    }

    fn join(&self) -> BTreeMap<Holder, Vec<Holding>> {
        let mut held: BTreeMap<Holder, BTreeMap<Option<&str>, BTreeSet<RoleId>>> = BTreeMap::new();
        let mut hold = |holder, namespace, role: &RoleId| {
            held.entry(holder).or_default().entry(namespace).or_default().insert(role.clone());
        };
        for binding in &self.bindings {
            binding
                .holders
                .iter()
                .for_each(|holder| hold(holder.clone(), binding.scope.namespace(), &binding.role));
        }
        for (id, _) in self
            .roles
            .iter()
            .filter(|(_, role)| self.bindings.is_empty() && role.source != Source::BuiltIn)
        {
            hold(Holder::WhoeverGets(id.clone()), id.namespace.as_deref(), id);
        }
        let holdings = |scopes: BTreeMap<Option<&str>, BTreeSet<RoleId>>| {
            let mut alike: BTreeMap<_, Vec<String>> = BTreeMap::new();
            for (namespace, roles) in scopes {
                alike
                    .entry((namespace.is_some(), roles))
                    .or_default()
                    .extend(namespace.map(str::to_owned));
            }
            alike
                .into_iter()
                .map(|((_, roles), namespaces)| Holding { namespaces, roles })
                .collect()
        };
        held.into_iter().map(|(holder, scopes)| (holder, holdings(scopes))).collect()
    }

    /// Pays for what later steps do, so that they cannot fail: expand each role, and sum up each
    /// holding.
    fn charge(&self, allowance: &mut Allowance) -> Result<(), ManifestError> {
        let mut sizes = BTreeMap::new();
        let searched = self.catalog.resources("*").count();
        for (id, role) in &self.roles {
            let mut size = role.rights.len();
            for wildcard in role.rights.resources.iter().filter(|right| right.has_wildcard()) {
                let expansion = wildcard.expanded(&self.catalog).len();
                allowance.spend(if *wildcard.group == *"*" {
                    expansion.max(searched)
                } else {
                    expansion
                })?;
                size += expansion;
            }
            sizes.insert(id, size);
        }
        let held = self
            .holdings
            .keys()
            .flat_map(|holder| self.holdings_of(holder))
            .flat_map(|it| &it.roles);
        let bound = self
            .bindings
            .iter()
            .filter(|it| it.scope == Scope::Cluster)
            .map(|binding| &binding.role);
        held.chain(bound).try_for_each(|id| allowance.spend(sizes.get(id).copied().unwrap_or(1)))
    }
}

/// A near miss is an error, since passing over it would hide the rights that its author meant.
fn is_rbac(object: &Object) -> Result<bool, ManifestError> {
    let meant = KINDS.iter().find(|kind| kind.eq_ignore_ascii_case(object.kind().trim()));
    let near = matches!(object.group(), "" | "authorization.openshift.io")
        || object.group().trim().starts_with("rbac.auth");
    match (meant, object.group() == RBAC_GROUP) {
        (Some(kind), true) if *kind == object.kind() => Ok(true),
        (_, true) => Err(object.invalid(
            "has a kind that RBAC lacks: write Role, ClusterRole or their bindings exactly",
        )),
        (Some(_), false) if near => {
            Err(object.invalid(format!("needs the apiVersion {RBAC_GROUP}/v1")))
        }
        _ if object.is("operators.coreos.com", "ClusterServiceVersion") => Err(object.invalid(
            "holds roles that only OLM installs: use the operator's chart or plain manifest",
        )),
        _ => Ok(false),
    }
}

fn read_role(
    object: &Object,
    source: Source,
    allowance: &mut Allowance,
) -> Result<Role, ManifestError> {
    let rules: Option<Vec<Rule>> = serde_path_to_error::deserialize(&object.value()["rules"])
        .map_err(|error| {
            let path = error.path().to_string();
            object.invalid(clipped(
                &format!("has a fault in rules{}: {}", path.trim_matches('.'), error.inner()),
                400,
            ))
        })?;
    // The controller manager overwrites the rules of an aggregated role.
    let overwritten = source != Source::BuiltIn && object.value()["aggregationRule"].is_object();
    let rules = rules.filter(|_| !overwritten).unwrap_or_default();
    for (index, rule) in rules.iter().enumerate() {
        if let Some(fault) = rule.fault() {
            return Err(object.invalid(format!("has a fault in rules[{index}]: {fault}")));
        }
        allowance.spend(rule.size())?;
    }
    let joins =
        |role: &str| object.label(&format!("{RBAC_GROUP}/aggregate-to-{role}")) == Some("true");
    let extends_tenants =
        object.kind() == "ClusterRole" && ["admin", "edit", "view"].into_iter().any(joins);
    Ok(Role { source, rights: Rights::of(&rules), extends_tenants })
}
