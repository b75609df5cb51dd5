//! From approval until applied, against applying the same objects straight to the API server.
//!
//! The server is stopped during each direct run, so that its watches do not slow that down.

use futures::{StreamExt, future::try_join_all, stream};
use leasehold::domain::yaml;
use serde_json::Value;

use crate::{
    judge, quantile, seconds,
    site::{AT_ONCE, Site},
    stage::{Stage, settle},
    stopwatch::{BETWEEN, Stopwatch},
};

const MANY: usize = 500;
const TURNS: usize = 3;
const SINGLES: usize = 41;
const TENANTS: usize = 20;

pub async fn measure(stage: &Stage) -> bool {
    let mut site = Site::start(stage, "approvals", TENANTS).await;
    site.grant(&site.ask("model", 2 * AT_ONCE, TENANTS).await).await;
    let bundle = site.get("/clusters/main/namespaces/model-0/bundle").await;
    let model = Value::from(yaml::read(bundle.as_str().unwrap()).unwrap());
    println!("Each namespace is {} objects.", model.as_array().unwrap().len());
    let (model, client) = (model.to_string(), &stage.plane.client);
    let objects = |name: String| -> Vec<Value> {
        serde_json::from_str(&model.replace("model-0", &name)).unwrap()
    };
    let mut met = true;

    let mut stopwatch = Stopwatch::start(&site).await;
    // In turns, so that whatever else the machine does weighs on both alike.
    let (mut direct, mut through) = (Vec::new(), Vec::new());
    for turn in 0..TURNS {
        site.server.process.kill();
        for objects in (0..SINGLES).map(|n| objects(format!("single-direct-{turn}-{n}"))) {
            tokio::time::sleep(BETWEEN).await;
            let apply = async {
                client.create(&objects[0]).await.unwrap();
                try_join_all(objects[1..].iter().map(|object| client.apply(object, None)))
                    .await
                    .unwrap();
            };
            direct.push(seconds(apply).await);
        }
        site.restart().await;
        let requests = site.ask(&format!("single-{turn}"), SINGLES, TENANTS).await;
        settle().await;
        for request in requests {
            through.push(stopwatch.seconds(&site, &request).await);
        }
    }
    stopwatch.stop(&site).await;
    let [direct, through] = [direct, through].map(|mut samples| quantile(&mut samples, 0.5) * 1e3);
    met &= judge(
        &format!("One approval, {through:.1} ms against {direct:.1} ms"),
        through / direct,
        2.0,
    );

    for tenants in [TENANTS, 1] {
        site.server.process.kill();
        let all: Vec<_> = (0..MANY).map(|n| objects(format!("direct-{tenants}-{n}"))).collect();
        settle().await;
        let apply = async |objects: &Vec<Value>| {
            client.create(&objects[0]).await.unwrap();
            for object in &objects[1..] {
                client.apply(object, None).await.unwrap();
            }
        };
        let direct = seconds(stream::iter(&all).for_each_concurrent(AT_ONCE, apply)).await;
        site.restart().await;
        let requests = site.ask(&format!("many-{tenants}"), MANY, tenants).await;
        settle().await;
        let through = seconds(site.grant(&requests)).await;
        let what = format!(
            "{MANY} approvals for {tenants} of the tenants, {through:.2} s against {direct:.2} s"
        );
        met &= judge(&what, through / direct, 1.5);
    }
    met
}
