//! A tenant's history in charts, the showback, and a cluster's prices.

use chrono::Utc;
use futures::stream;
use serde::Deserialize;
use serde_json::Value;
use strum::VariantArray;

use super::{
    prelude::*,
    saves::{self, Edited},
    usage_chart,
};
use crate::{
    app::{
        tenants,
        usage::{
            self, History, UsageFilter, WhichHistory, prices,
            showback::{self, Showback, ShowbackQuery},
        },
    },
    domain::{
        metering::{MONTHS_KEPT, Month, showback::Grouping},
        values::names::{ClusterName, NamespaceName, TenantName},
    },
    web::extract::Query,
};

const SPANS: [(u16, &str); 3] = [(30, "30 days"), (90, "90 days"), (396, "13 months")];
const PRICE_INPUTS: &[(&str, &str)] = &[
    ("requests.cpu", "A core"),
    ("requests.memory", "A GiB of memory"),
    ("requests.storage", "A GiB of storage"),
];

pub fn routes() -> Vec<Route> {
    vec![
        get("/usage", charts),
        get("/usage.csv", export),
        get("/showback", monthly),
        get("/showback.csv", export_monthly),
        form_at("/clusters/{cluster}/prices", edit_prices),
    ]
}

/// The last 30 days, for a page about a tenant or one of its namespaces.
pub async fn recent(
    visit: &Visit,
    tenant: &TenantName,
    place: Option<(&ClusterName, &NamespaceName)>,
) -> Result<History> {
    let (cluster, namespace) = place.unzip();
    usage::history(
        &visit.app,
        &visit.caller,
        WhichHistory { tenant, cluster, namespace, days: SPANS[0].0 },
    )
    .await
}

#[derive(Deserialize)]
struct Shown {
    tenant: Option<TenantName>,
    cluster: Option<ClusterName>,
    namespace: Option<NamespaceName>,
}

async fn charts(visit: Visit, mut form: Form) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    let tenants = tenants::names(app, caller).await?;
    form.suggest("tenant", tenants.first());
    let chosen = SPANS.iter().find(|(days, _)| form.value("days") == Some(&days.to_string()));
    let days = chosen.unwrap_or(&SPANS[0]).0;
    let find = async |Shown { tenant, cluster, namespace }| {
        let Some(tenant) = &tenant else { return Ok(Vec::new().into()) };
        let which =
            WhichHistory { tenant, cluster: cluster.as_ref(), namespace: namespace.as_ref(), days };
        Ok(vec![usage::history(app, caller, which).await?].into())
    };
    let history = form.listing(find).await?.items.pop();
    let from = history.as_ref().map(|history| history.first_day.to_string()).unwrap_or_default();
    let filters =
        ["tenant", "cluster", "namespace"].map(|name| (name, form.value(name).unwrap_or_default()));
    let export = show::link("/usage.csv", filters.into_iter().chain([("from", from.as_str())]));
    render!(
        visit,
        form,
        "usage/charts.html",
        tenants: Vec<TenantName> = tenants,
        history: Option<History> = history,
        export: String = export,
    )
}

async fn export(visit: Visit, Query(filter): Query<UsageFilter>) -> Reply {
    Ok(download::csv("usage.csv", usage::export(visit.app, visit.caller, filter)))
}

async fn monthly(visit: Visit, mut form: Form) -> Reply {
    visit.caller.must_oversee()?;
    let this_month = Month::of(Utc::now().date_naive());
    let find =
        async |query| Ok(vec![showback::get(&visit.app, &visit.caller, query).await?].into());
    let found = match form.listing(find).await {
        Ok(mut page) => page.items.pop(),
        Err(error) => form.keep(Err(error))?,
    };
    render!(
        visit,
        form,
        "usage/showback.html",
        months: Vec<Month> = (0..=MONTHS_KEPT).map(|ago| this_month.back(ago)).collect(),
        found: Option<Showback> = found,
    )
}

async fn export_monthly(visit: Visit, Query(query): Query<ShowbackQuery>) -> Reply {
    let found = showback::get(&visit.app, &visit.caller, query).await?;
    Ok(download::csv(&found.file_name(), stream::iter([Ok(found.to_csv())])))
}

async fn edit_prices(visit: Visit, mut form: Form, At(name): At<ClusterName>) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    let stored = prices::get(app, caller, &name).await?;
    let caller = &form.edit(caller, &stored, &stored);
    saves::fill_to_restore(&visit, &mut form, Edited::Prices(name.clone()), Value::clone).await?;
    let input = form.map("hourly").and_then(|hourly| read(json!({"hourly": hourly})));
    if form.attempt(input, async |new| prices::put(app, caller, &name, new).await).await?.is_some()
    {
        return visit.done("/showback", "The prices are saved.");
    }
    render!(visit, form, "usage/prices.html", name: ClusterName = name)
}
