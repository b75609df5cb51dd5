use super::*;

/// The container's fields but its name and image, and the codes of the findings.
fn limited(container: &str, options: &Options) -> (String, Vec<String>) {
    let result = narrowed(&(bare(container) + &granted("op", "", WATCHES)), options);
    let mut container = result.manifest.objects[2].pod_spec().unwrap()["containers"][0].clone();
    container.as_object_mut().unwrap().retain(|key, _| key != "name" && key != "image");
    container.sort_all_objects();
    (container.to_string().replace('"', ""), result.codes())
}

#[test]
fn the_setting_is_known_or_shown() {
    for (container, granted, expected) in [
        (
            "image: 'mirror:5000/x/milvus-operator:v1.3.2', args: [-namespace, ops]",
            &["a"][..],
            "{args:[-namespace,ops,--watch-namespace=a,ops]}",
        ),
        (
            "image: 'milvus-operator@sha256:0', args: [-watch-namespace, x, -v]",
            &["a", "ops"],
            "{args:[--watch-namespace=a,ops,-v]}",
        ),
        (
            "image: prometheus-operator, args: [--deny-namespaces=x]",
            &["a"],
            "{args:[--namespaces=a,ops]}",
        ),
        ("image: cert-manager-controller", &["a"], "{args:[--namespace=a]}"),
        ("image: cert-manager-cainjector", &["a", "b"], "{args:[--namespace=ops]}"),
        (
            "image: tidb-operator, command: [tidb-controller-manager, -cluster-scoped=true]",
            &["a"],
            "{command:[tidb-controller-manager,-cluster-scoped=false],env:[{name:NAMESPACE,value:\
             a}]}",
        ),
        (
            "env: [{name: WATCH_NAMESPACE, valueFrom: {}}, {name: Z}]",
            &["a", "b"],
            "{env:[{name:WATCH_NAMESPACE,value:a,b,ops},{name:Z}]}",
        ),
        (
            "image: milvus-operator, command: [sh, run.sh, -sync]",
            &["a"],
            "{command:[sh,run.sh,-sync,--watch-namespace=a,ops]}",
        ),
        ("args: [--watchNamespace=]", &["a"], "{args:[--watchNamespace=a]}"),
        ("args: [--namespaces-to-watch, '']", &["a"], "{args:[--namespaces-to-watch=a,ops]}"),
    ] {
        assert_eq!(limited(container, &to(granted)), (expected.to_owned(), vec![]), "{container}");
    }
}

#[test]
fn an_operator_that_cannot_be_limited_is_said_to_be_so() {
    for (container, cause) in [
        ("image: 'milvusdb/milvus-operator:v1.3.1'", "only from version 1.3.2"),
        ("image: cert-manager-controller", "takes one namespace, and you granted a, b"),
        ("image: argocd", "still lists them cluster-wide"),
        ("image: milvus-operator, command: [/bin/sh, -ec, manager]", "shell script"),
        ("image: milvus-operator, command: [bash, -ce, manager]", "shell script"),
        (
            "args: [--watch-all-namespaces=true, --watch-namespace-selector=a, --namespace=ops]",
            "no flag or variable is known",
        ),
    ] {
        let result = narrowed(&(bare(container) + &granted("op", "", WATCHES)), &to(&["a", "b"]));
        assert_eq!(result.codes(), ["watch_not_scoped"], "{container}");
        assert!(result.report.findings[0].message.contains(cause), "{:?}", result.report.findings);
        assert!(!result.can("list toys.toy.example", "c") && result.report.watches.is_empty());
    }
}

#[test]
fn a_list_in_a_singular_setting_needs_confirming() {
    let guessed = limited("args: [--watch-namespace=]", &to(&["a", "b"]));
    assert_eq!(
        guessed,
        ("{args:[--watch-namespace=a,b,ops]}".into(), vec!["watch_guessed".into()])
    );
    let watch = WatchOption {
        setting: "--watch-namespace".parse().unwrap(),
        takes: Takes::List,
        container: None,
    };
    assert_eq!(
        limited("image: toy", &Options { watch: Some(watch.clone()), ..to(&["a", "b"]) }),
        (guessed.0, vec![])
    );
    let elsewhere = Options {
        watch: Some(WatchOption { container: Some("typo".into()), ..watch }),
        ..to(&["a"])
    };
    assert_eq!(limited(CONTAINER, &elsewhere).1, ["watch_not_scoped"]);
}

#[test]
fn roles_without_their_workload_get_the_list_to_set() {
    let report = narrowed(&granted("op", "", WATCHES), &to(&["a"])).report;
    assert_eq!(report.findings[0].code.to_string(), "watch_not_scoped");
    assert!(report.findings[0].message.ends_with("to a,ops."), "{report:?}");
}
