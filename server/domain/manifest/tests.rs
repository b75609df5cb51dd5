use proptest::prelude::*;
use serde_json::json;

use super::*;

const CLEAN: &str =
    "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  text: |\n    one\n    two\n";

fn read(text: &str) -> Manifest {
    Manifest::read(text.as_bytes()).unwrap()
}

fn refusal(text: &str) -> String {
    Manifest::read(text.as_bytes()).unwrap_err().to_string()
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let object = read(CLEAN).objects[0].value().clone();
    for variant in [
        CLEAN.replace('\n', "\r\n"),
        format!("\u{feff}{CLEAN}"),
        format!("---\n# nothing\n---\n\n---\n{{}}\n---\n{CLEAN}...\n---\nnull\n"),
        CLEAN.replace("kind: ConfigMap", "kind:   ConfigMap  "),
        CLEAN.replace("  name: a", "  <<: &m {name: b}\n  name: c\n  name: a"),
        serde_json::to_string_pretty(&object).unwrap().replace("  ", "\t"),
        json!({"apiVersion": "v1", "kind": "List", "items": [{"kind": "List", "items": [object]}]})
            .to_string(),
        format!("{object}\n{{\"kind\": \"List\", \"items\": []}}"),
    ] {
        assert_eq!(read(&variant), read(CLEAN), "{variant}");
    }
    let utf16: Vec<u8> =
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(Manifest::read(&utf16).unwrap(), read(CLEAN));
}

#[test]
fn scalars_are_read_as_kubectl_reads_them() {
    let manifest = read(&format!("{CLEAN}x: [0644, yes, '0644', 1.5, 2001-01-01, =, 1:30]"));
    assert_eq!(
        manifest.objects[0].value()["x"],
        json!([420, true, "0644", 1.5, "2001-01-01", "=", "1:30"])
    );
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    for (text, cause) in [
        (String::new(), "is empty"),
        (format!("{CLEAN}---\na: 1\n b: [2\n"), "not valid YAML at line 11"),
        (format!("{CLEAN}{CLEAN}"), "a `---` may be missing"),
        (
            format!("{CLEAN}---\nPulled: registry.example/chart\n"),
            "at line 10 is not a Kubernetes object",
        ),
        ("Error: chart not found".replace(':', ""), "a document must be a map"),
        (format!("```yaml\n{CLEAN}```"), "remove the Markdown fence"),
        (CLEAN.replace(": ", ":\u{a0}"), "a no-break space"),
        (CLEAN.replace("ConfigMap", "configmap"), "misspelt kind"),
        (CLEAN.replace("name: a", "name: 123"), "put it in quotes"),
        (CLEAN.replace("name: a", "name: {{ .Release.Name }}"), "Helm template: line 4"),
        (CLEAN.replace("name: a", "name: '{{ include \"a\" . }}'"), "Helm template: line 4"),
        (format!("{{{{- if .Values.create }}}}\n{CLEAN}{{{{- end }}}}"), "Helm template: line 1"),
        (format!("{CLEAN}x: {}{}", "[".repeat(5000), "]".repeat(5000)), "100 levels of nesting"),
        (format!("{CLEAN}x:\n{}a", "- ".repeat(5000)), "100 levels of nesting"),
        (" ".repeat(MOST_BYTES + 1), "the limit is 32 MiB"),
        (
            format!("{CLEAN}x: &x {}\ny: [{}]", "a".repeat(1 << 16), "*x,".repeat(600)),
            "with aliases expanded",
        ),
    ] {
        assert!(refusal(&text).contains(cause), "{cause:?} is not in: {}", refusal(&text));
    }
    assert_eq!(Manifest::read(b"\x1f\x8b\x08").unwrap_err(), ManifestError::NotText);
}

#[test]
fn aliases_of_aliases_are_cut_short() {
    let levels = (1..12)
        .map(|level| format!("a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9)));
    let bomb = format!("{CLEAN}a0: &a0 x\n{}", levels.collect::<String>());
    assert!(refusal(&bomb).contains("300000 keys and values that come from aliases"));
}

#[test]
fn the_deepest_manifest_fits_a_small_stack() {
    let deepest = read(&format!(
        "{CLEAN}x: {}1{}",
        "{a: ".repeat(MOST_DEPTH - 1),
        "}".repeat(MOST_DEPTH - 1)
    ));
    assert_eq!(read(&deepest.to_yaml()), deepest);
}

#[test]
fn braces_in_text_are_no_template() {
    let alert = CLEAN.replace("one", "{{ $labels.pod }} is {{ .Values.state }}");
    assert!(text(&read(&alert).objects[0].value()["data"]["text"]).starts_with("{{ $labels"));
    assert!(refusal(&format!("{alert}---\na: b: c\n")).contains("not valid YAML at line 10"));
}

#[test]
fn an_error_never_quotes_a_secret() {
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData:\n  password: ";
    for value in [
        "\"hunter2",
        "*hunter2",
        "!!int hunter2",
        "hunter2: x: y",
        "[hunter2",
        "!!binary hunter2!",
        "{{hunter2: 1}: 2}",
    ] {
        let message = refusal(&format!("{secret}{value}\n"));
        assert!(message.contains("line") && !message.contains("hunter"), "{message}");
    }
    assert!(!refusal("hunter2").contains("hunter"));
}

#[test]
fn placing_moves_loose_objects_and_the_bindings_to_their_accounts() {
    let mut manifest = read(
        "{apiVersion: v1, kind: ServiceAccount, metadata: {name: op}}
---
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: web}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: op}
subjects: [{kind: ServiceAccount, name: op, namespace: myproject}, {kind: ServiceAccount, name: \
         other, namespace: far}]",
    );
    assert_eq!(manifest.implied_namespace(), Some("myproject"));
    assert_eq!(
        manifest.place("ops"),
        Placement { objects: 1, corrected: ["myproject".to_owned()].into() }
    );
    assert_eq!(
        manifest.objects.iter().map(Object::namespace).collect::<Vec<_>>(),
        [Some("ops"), None, None]
    );
    let subjects = items(&manifest.objects[2].value()["subjects"]);
    assert_eq!([&subjects[0]["namespace"], &subjects[1]["namespace"]], ["ops", "far"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(4), ..ProptestConfig::with_cases(300) })]

    #[test]
    fn written_text_is_read_back(key in "[-:#yn0-9<~ ]{0,4}", value in "[-:#&*!|>'\"%@`,{}\\[\\] \t\r\n.0-9a-fnoxyé\u{85}\u{2028}]{0,8}") {
        let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {key: value}});
        let manifest = Manifest::from_values([object]).unwrap();
        prop_assert_eq!(read(&manifest.to_yaml()), manifest);
    }
}
