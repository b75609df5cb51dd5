//! The manual's commands are run on a demo, and its flags, settings and links are checked.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use leasehold::sandbox::{install, scratch_dir};
use regex::Regex;
use serde_json::Value;
use tokio::process::Command;

use crate::support::{
    demo,
    manifests::sample,
    program::{LEASEHOLD, run},
    receiver::Receiver,
};

/// These need Docker, a provider, a compiler or a chart. Other tests run what can be run of them.
const NOT_RUN: [&str; 6] = [
    "README.md",
    "contributing.md",
    "performance.md",
    "previews.md",
    "production.md",
    "sign-in.md",
];
const ON_MILVUS: [&str; 2] = ["operator-commands.md", "operators.md"];
/// The demo makes this many requests of its own.
const SAMPLE_REQUESTS: i64 = 13;
/// Passwords are typed, a refusal over HTTP is a failure, and findings are none.
const SHELL: &str = r#"
set -euo pipefail
curl() { command curl --silent --show-error --fail-with-body "$@"; }
helm() { cat "$MILVUS"; }
kubectl() { command kubectl "$@" || [[ $1 == auth ]]; }
leasehold() {
  case $1 in
    login) local password=PASSWORD_${!#}; command leasehold "$@" <<< "${!password}" ;;
    review | narrow | crd | denials | preflight | import) command leasehold "$@" || (($? == 1)) ;;
    *) command leasehold "$@" ;;
  esac
}
set -x
"#;

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let files = files
        .chain([root.join("README.md")])
        .filter(|file| file.extension().is_some_and(|end| end == "md"));
    BTreeSet::from_iter(files)
        .into_iter()
        .map(|file| (file.clone(), fs::read_to_string(file).unwrap()))
        .collect()
}

pub fn blocks(page: &str, language: &str) -> Vec<String> {
    let fence = Regex::new(&format!(r"(?s)```{language}\n(.*?)```")).unwrap();
    fence.captures_iter(page).map(|block| block[1].to_owned()).collect()
}

/// Runs a page's `sh` blocks as one script, beside its `yaml` blocks that start with the name of a
/// file.
async fn follow(page: &str, ready: &Value, milvus: &Path) {
    let (home, receiver) = (scratch_dir("manual").unwrap(), Receiver::start());
    for block in blocks(page, "yaml") {
        if let Some(name) = block.lines().next().and_then(|line| line.strip_prefix("# ")) {
            fs::create_dir_all(home.join(name).parent().unwrap()).unwrap();
            fs::write(home.join(name), &block).unwrap();
        }
    }
    let (tools, text) = (install(&["curl", "jq"]).await.unwrap(), |at: &str| {
        ready.pointer(at).unwrap().as_str().unwrap()
    });
    let programs = [
        Path::new(LEASEHOLD).into(),
        tools.bin("curl"),
        PathBuf::from(text("/kubectl")),
        "/usr/bin/env".into(),
        "/bin/sh".into(),
    ];
    let script = blocks(page, "sh")
        .concat()
        .replace("https://chat.example.com/hooks/…", &receiver.url("/hooks"));
    let mut bash = Command::new("bash");
    bash.env_clear()
        .env("PATH", std::env::join_paths(programs.iter().map(|it| it.parent().unwrap())).unwrap());
    bash.env("HOME", &home)
        .env("KUBECONFIG", text("/kubeconfig"))
        .env("MILVUS", milvus)
        .current_dir(&home);
    bash.env("LEASEHOLD_URL", text("/url")).env("PASSWORD", text("/users/alice/password"));
    bash.envs(
        ["admin", "alice"]
            .map(|name| (format!("PASSWORD_{name}"), text(&format!("/users/{name}/password")))),
    );
    if !script.contains("leasehold login") {
        bash.env("LEASEHOLD_TOKEN", text("/users/admin/token"));
    }
    run(bash.args(["-c", &format!("{SHELL}{script}")]), "").await.ok();
}

async fn follow_all(chosen: impl Fn(&str) -> bool, milvus: &Path) {
    let (_demo, ready) = demo::start(&scratch_dir("demo").unwrap()).await;
    let mut kubectl = Command::new(ready["kubectl"].as_str().unwrap());
    kubectl
        .env("HOME", scratch_dir("home").unwrap())
        .env("KUBECONFIG", ready["kubeconfig"].as_str().unwrap());
    run(kubectl.args(["create", "namespace", "search"]), "").await.ok();
    let admin = demo::api(&ready, "admin");
    let approve = async {
        loop {
            let inbox = admin.items("/requests?waiting=me").await;
            for request in
                inbox.iter().filter(|request| request["id"].as_i64().unwrap() > SAMPLE_REQUESTS)
            {
                admin.approve(request).await.ok();
            }
            tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        }
    };
    let read = async {
        for (_, page) in
            pages().iter().filter(|(file, _)| chosen(file.file_name().unwrap().to_str().unwrap()))
        {
            follow(page, &ready, milvus).await;
        }
    };
    tokio::select! {
        () = approve => {}
        () = read => {}
    }
}

#[tokio::test]
async fn its_commands_work_as_they_are_written() {
    follow_all(|name| !NOT_RUN.contains(&name) && !ON_MILVUS.contains(&name), Path::new("")).await;
}

#[tokio::test]
#[ignore = "reads the samples"]
async fn its_commands_work_on_milvus() {
    let file = scratch_dir("milvus").unwrap().join("rendered.yaml");
    fs::write(&file, sample("milvus.yaml.gz")).unwrap();
    follow_all(|name| ON_MILVUS.contains(&name), &file).await;
}

fn every_command(command: &clap::Command) -> Vec<&clap::Command> {
    command.get_subcommands().flat_map(every_command).chain([command]).collect()
}

#[test]
fn it_names_every_command_and_setting_and_none_that_is_not_there() {
    let (manual, program): (String, _) =
        (pages().into_iter().map(|(_, page)| page).collect(), leasehold::cli::command());
    for command in program.get_subcommands() {
        assert!(
            manual.contains(&format!("leasehold {}", command.get_name())),
            "{} is not in it",
            command.get_name()
        );
    }
    let arguments = every_command(&program).into_iter().flat_map(clap::Command::get_arguments);
    let mut read: BTreeSet<_> =
        arguments.filter_map(|argument| argument.get_env()?.to_str()).collect();
    let without_a_flag = ["TOKEN", "LOG", "LOG_FORMAT", "CACHE_DIR"];
    let of_the_tests = ["SAMPLES", "PROGRAM", "FAULTS", "SEED", "STEPS", "STORIES", "CASES"];
    for end in without_a_flag.into_iter().chain(of_the_tests) {
        read.insert(format!("LEASEHOLD_{end}").leak());
    }
    assert!(read.remove("AWS_REGION") && manual.contains("AWS_REGION"));
    let named = Regex::new(r"LEASEHOLD_[A-Z_]*[A-Z]\b|DATABASE_URL").unwrap();
    assert_eq!(named.find_iter(&manual).map(|name| name.as_str()).collect::<BTreeSet<_>>(), read);

    for line in Regex::new(r"(?m)(?:^|[`|] ?|-- )leasehold ([a-z][a-z-]*)([^`|#\n]*)")
        .unwrap()
        .captures_iter(&manual)
    {
        let command = program
            .find_subcommand(&line[1])
            .unwrap_or_else(|| panic!("there is no command {}", &line[0]));
        let flags: Vec<_> = every_command(command)
            .into_iter()
            .flat_map(clap::Command::get_arguments)
            .filter_map(clap::Arg::get_long)
            .collect();
        for flag in line[2].split([' ', '[', ']']).filter_map(|word| word.strip_prefix("--")) {
            assert!(
                flag == "help" || flags.contains(&flag),
                "there is no --{flag} in {}",
                &line[0]
            );
        }
    }
}

#[test]
fn its_links_lead_somewhere() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    for (file, page) in pages() {
        for link in link.captures_iter(&page) {
            let target =
                if link[1].is_empty() { file.clone() } else { file.with_file_name(&link[1]) };
            assert!(target.exists(), "{}: {}", file.display(), &link[0]);
            let Some(anchor) = link.get(2) else { continue };
            let slug = |heading: &str| {
                heading
                    .trim_start_matches(['#', ' '])
                    .replace([',', '\'', '`'], "")
                    .to_lowercase()
                    .replace(' ', "-")
            };
            let target = fs::read_to_string(target).unwrap();
            assert!(
                target.lines().any(|line| line.starts_with('#') && slug(line) == anchor.as_str()),
                "{}: {}",
                file.display(),
                &link[0]
            );
        }
    }
}
