//! Under random writes, cuts and changes of the list, an informer's cache through the scope proxy
//! comes to equal its namespaces' true content.
//!
//! `LEASEHOLD_STEPS` makes the story longer, and `LEASEHOLD_SEED` plays another.

use std::{collections::BTreeMap, time::Duration};

use futures::{StreamExt, future::join_all};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    Api, ResourceExt,
    api::{Patch, PatchParams},
    config::Kubeconfig,
    runtime::{reflector, watcher},
};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::json;
use tokio_util::task::AbortOnDropHandle;

use crate::support::{
    Cluster, NEW, OLD, eventually,
    relay::Relay,
    scope::{Realm, config_map, reading},
    setting,
};

const NAMESPACES: usize = 4;
const CHECK_EVERY: u64 = 10;

async fn client(kubeconfig: &str) -> kube::Client {
    let kubeconfig = Kubeconfig::from_yaml(kubeconfig).unwrap();
    kube::Config::from_custom_kubeconfig(kubeconfig, &Default::default())
        .await
        .unwrap()
        .try_into()
        .unwrap()
}

/// Each object's version, by its place.
fn versions<'a>(
    objects: impl IntoIterator<Item = &'a ConfigMap>,
) -> BTreeMap<String, Option<String>> {
    let entry = |it: &ConfigMap| {
        (format!("{}/{}", it.namespace().unwrap(), it.name_any()), it.resource_version())
    };
    objects.into_iter().map(entry).collect()
}

/// Writes or deletes a few objects at once, so that namespaces' events overtake each other.
async fn write_some(admin: &kube::Client, namespaces: &[String], random: &mut StdRng) {
    let choose = |_| {
        (random.random_range(0..NAMESPACES), random.random_range(0..4), random.random_range(0..400))
    };
    let chosen: Vec<(usize, u8, u32)> = (0..6).map(choose).collect();
    join_all(chosen.into_iter().map(async |(index, name, value)| {
        let (api, name) =
            (Api::<ConfigMap>::namespaced(admin.clone(), &namespaces[index]), format!("n{name}"));
        let outcome = if value < 100 {
            api.delete(&name, &Default::default()).await.map(drop)
        } else {
            let object = config_map(&namespaces[index], &name, json!({"value": value.to_string()}));
            api.patch(&name, &PatchParams::apply("test").force(), &Patch::Apply(object))
                .await
                .map(drop)
        };
        // Two of them may be about one object.
        let is_a_race =
            |error| matches!(error, kube::Error::Api(status) if [404, 409].contains(&status.code));
        assert!(outcome.err().is_none_or(is_a_race));
    }))
    .await;
}

async fn the_cache_comes_out_right(version: &str) {
    let cluster = Cluster::shared(version).await;
    let realm = Realm::new(cluster, NAMESPACES, reading(&["configmaps"])).await;
    let names = &realm.namespaces;
    join_all((0..NAMESPACES).map(|index| realm.bind(index))).await;
    let behind = Relay::to(cluster).await;
    let mut proxy = realm.proxy(&behind.account, &[0, 1, 2, 3]).await;
    let before = Relay::to_api_server(&realm.through(&proxy).kubeconfig()).await;
    let admin = client(&std::fs::read_to_string(cluster.plane.admin_kubeconfig()).unwrap()).await;

    let (cache, writer) = reflector::store::<ConfigMap>();
    let config = watcher::Config::default().labels("value").timeout(3).page_size(3);
    let events = reflector(writer, watcher(Api::all(client(&before.account).await), config));
    let informer = events.for_each(async |event| {
        if event.is_err() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    });
    let _informer = AbortOnDropHandle::new(tokio::spawn(informer));

    let seed = setting("LEASEHOLD_SEED", 1);
    let random = &mut StdRng::seed_from_u64(seed);
    let (mut listed, mut bound) = ([true; NAMESPACES], [true; NAMESPACES]);
    for step in 1..=setting("LEASEHOLD_STEPS", 40) {
        // The first stays, since an informer that is refused everywhere keeps what it has.
        let index = random.random_range(1..NAMESPACES);
        let (fault, delay) =
            (random.random_range(0..8), Duration::from_millis(random.random_range(0..30)));
        let inflict = async {
            tokio::time::sleep(delay).await;
            match fault {
                0 | 1 => before.cut(),
                2 => behind.cut(),
                3 => proxy.start().await,
                4 => {
                    listed[index] = !listed[index];
                    proxy.set_list(
                        names.iter().zip(listed).filter(|(_, is)| *is).map(|(name, _)| name),
                    );
                }
                5 => {
                    bound[index] = !bound[index];
                    if bound[index] { realm.bind(index).await } else { realm.unbind(index).await }
                }
                // Long enough for a bookmark.
                6 => tokio::time::sleep(Duration::from_millis(1200)).await,
                _ => {}
            }
        };
        tokio::join!(write_some(&admin, names, random), inflict);
        if step % CHECK_EVERY != 0 {
            continue;
        }
        let mut truth = Vec::new();
        for index in (0..NAMESPACES).filter(|index| listed[*index] && bound[*index]) {
            let api = Api::<ConfigMap>::namespaced(admin.clone(), &names[index]);
            truth
                .extend(api.list(&kube::api::ListParams::default().labels("value")).await.unwrap());
        }
        let truth = versions(&truth);
        eventually(&format!("the cache is {truth:?}, at step {step} of seed {seed}"), async || {
            let cached = versions(cache.state().iter().map(|object| &**object));
            (cached == truth).then_some(()).ok_or(format!("{cached:?}"))
        })
        .await;
    }
}

#[tokio::test]
async fn the_cache_comes_out_right_on_the_newest_cluster() {
    Box::pin(the_cache_comes_out_right(NEW)).await;
}

#[tokio::test]
async fn the_cache_comes_out_right_on_the_oldest_cluster() {
    Box::pin(the_cache_comes_out_right(OLD)).await;
}
