//! Times the manifest commands on generated files of growing size, and fails if they miss their
//! budget.
//!
//! Each run is a process of its own, measured through Linux's `/proc`. The commands use one thread,
//! so its processor time is what a user waits, whatever else the machine is doing.

use std::process::{Command, ExitCode};

use leasehold::domain::{
    crds::{self, Descriptions},
    manifest::Manifest,
    operators::{self, Options},
    rbac::{self, Policy},
};

/// The budget is for the middle one.
const MEGABYTES: [usize; 3] = [2, 5, 10];
const MOST_SECONDS: f64 = 2.0;
const MOST_MEGABYTES: f64 = 150.0;
/// How much more a megabyte may cost in the largest file than in the smallest.
const MOST_GROWTH: f64 = 1.5;
const RUNS: usize = 3;

const OPERATOR: &str = "---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: op-@
rules:
- apiGroups: ['']
  resources: [configmaps, pods, pods/exec, secrets, services, namespaces]
  verbs: [create, delete, get, list, patch, update, watch]
- apiGroups: [op-@.example]
  resources: ['*']
  verbs: ['*']
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: op-@
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: op-@
subjects:
- kind: ServiceAccount
  name: op-@
  namespace: ops
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: op-@
  namespace: ops
spec:
  template:
    spec:
      serviceAccountName: op-@
      containers:
      - name: manager
        image: registry.example/op:1.0.0
        env:
        - name: WATCH_NAMESPACE
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: toys.op-@.example
spec:
  group: op-@.example
  scope: Namespaced
  names:
    kind: Toy
    plural: toys
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        type: object
        properties:
";

const FIELD: &str = "          field@:
            description: The volumes that each of the pods mounts.
            type: array
            x-kubernetes-preserve-unknown-fields: true
            items:
              type: object
              properties:
                name:
                  type: string
";

/// Public manifests are nearly all schema. The other shape has thousands of accounts.
const SHAPES: [(&str, usize); 2] = [("schemas", 800), ("accounts", 4)];

fn generate(megabytes: usize, fields: usize) -> String {
    let schema: String =
        (0..fields).map(|number| FIELD.replace('@', &number.to_string())).collect();
    let count = (megabytes * 1_000_000).div_ceil(OPERATOR.len() + schema.len());
    (0..count).map(|number| OPERATOR.replace('@', &number.to_string()) + &schema).collect()
}

/// Does what the command does, from bytes to output, and prints the seconds and the peak in
/// megabytes.
fn run(command: &str, file: &str) {
    let manifest = Manifest::read(&std::fs::read(file).unwrap()).unwrap();
    let output = match command {
        "review" => {
            serde_json::to_string_pretty(&rbac::review(&Policy::read(&manifest).unwrap())).unwrap()
        }
        "narrow" => {
            let options =
                Options { namespaces: ["search".parse().unwrap()].into(), ..Options::default() };
            operators::narrow(manifest, &options).unwrap().manifest.to_yaml()
        }
        _ => crds::fix(manifest, "1.18.8".parse().unwrap(), Descriptions::Keep)
            .unwrap()
            .manifest
            .to_yaml(),
    };
    std::hint::black_box(output);
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.lines().find_map(|line| {
        line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse::<f64>().ok()
    });
    let schedule = std::fs::read_to_string("/proc/self/schedstat").unwrap();
    let nanoseconds: f64 = schedule.split(' ').next().unwrap().parse().unwrap();
    println!("{} {}", nanoseconds / 1e9, peak.unwrap() * 1.024e-3);
}

/// The fastest of a few runs, since a shared cache only ever adds time.
fn measure(command: &str, file: &std::path::Path) -> (f64, f64) {
    let once = |_| {
        let output = Command::new(std::env::current_exe().unwrap())
            .args(["--run", command])
            .arg(file)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let figures: Vec<f64> = String::from_utf8_lossy(&output.stdout)
            .split_whitespace()
            .flat_map(str::parse)
            .collect();
        (figures[0], figures[1])
    };
    (0..RUNS).map(once).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap()
}

fn main() -> ExitCode {
    match std::env::args().skip(1).collect::<Vec<_>>().as_slice() {
        [flag, command, file] if flag == "--run" => run(command, file),
        arguments if arguments.iter().any(|it| it == "--bench") && !within_budget() => {
            return ExitCode::FAILURE;
        }
        _ => {}
    }
    ExitCode::SUCCESS
}

fn within_budget() -> bool {
    let (folder, mut all_fit) = (tempfile::tempdir().unwrap(), true);
    for (shape, fields) in SHAPES {
        let files =
            MEGABYTES.map(|size| (folder.path().join(size.to_string()), generate(size, fields)));
        files.iter().for_each(|(file, text)| std::fs::write(file, text).unwrap());
        for command in ["review", "narrow", "crd fix"] {
            let figures = files.each_ref().map(|(file, _)| measure(command, file));
            let ([first, middle, last], scale) = (figures, (MEGABYTES[2] / MEGABYTES[0]) as f64);
            let growth = (last.0 / first.0).max(last.1 / first.1) / scale;
            let fits = middle.0 < MOST_SECONDS && middle.1 < MOST_MEGABYTES && growth < MOST_GROWTH;
            print!("{shape:9}{command:8}");
            for (size, (seconds, peak)) in MEGABYTES.iter().zip(figures) {
                print!(" | {size} MB: {seconds:.2} s, {peak:3.0} MB");
            }
            println!(" | growth {growth:.2}{}", if fits { "" } else { "  OVER BUDGET" });
            all_fit &= fits;
        }
    }
    all_fit
}
