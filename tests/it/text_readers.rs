//! People see the characters that a name hides: on terminals, on pages, in mail and in Slack.

use serde_json::{Value, json};

use crate::support::{
    Browser, Pages, Site, assert_has, mailpit::Mailpit, program::leasehold, receiver::Receiver,
    terminal::Terminal,
};

const DISGUISED: &str = "ops\u{202e}nimda\u{200b}";
const REVEALED: &str = "ops<U+202E>nimda<U+200B>";
const ORDINARY: &str = "می\u{200c}خواهم שלום 👩\u{200d}💻";

#[track_caller]
fn assert_harmless(text: &str) {
    let raw = ['\u{1b}', '\u{7}', '\u{7f}', '\u{9b}', '\u{202e}', '\u{200b}'];
    assert!(!text.contains(raw), "{text:?}");
}

fn reason() -> String {
    format!("{ORDINARY} \u{1b}]0;title\u{7}\u{9b}2J\u{7f} {DISGUISED}")
}

async fn disguised_request(site: &Site) -> Value {
    let name = site.namespace("disguised").await;
    let names = ["a\nb", "c\u{85}d"];
    let rule =
        json!({"apiGroups": [""], "resources": ["pods"], "verbs": ["get"], "resourceNames": names});
    let subject = json!({"kind": "Group", "name": DISGUISED});
    let ask = json!({"subject": subject, "rules": [rule], "reason": reason()});
    site.alice.ask("permission", &name, ask).await.ok()
}

#[tokio::test]
async fn an_approver_sees_the_name_on_a_terminal_and_on_pages() {
    let (site, _) = Site::start().await;
    let request = disguised_request(&site).await;
    let id = &request["id"];

    let terminal = Terminal::of(&site.app.url, "admin").await;
    for command in [format!("show {id}"), "list inbox".into(), "list requests".into()] {
        let printed = terminal.run(&command).await.ok();
        assert_harmless(&printed);
        assert_has(printed, REVEALED);
    }
    assert_has(terminal.run(&format!("show {id}")).await.ok(), ORDINARY);
    let printed = terminal.run(&format!("show {id} --output json")).await.ok();
    assert_harmless(&printed);
    let read_back: Value = serde_json::from_str(&printed).unwrap();
    assert_eq!(read_back["reason"], reason());
    assert_eq!(read_back["subject"]["name"], DISGUISED);

    let pages = Pages::of(&site.app.url, "admin").await;
    for path in [&format!("/requests/{id}"), "/inbox", "/", "/requests"] {
        let page = pages.get(path).await;
        assert_harmless(&page.text);
        assert_has(page.texts("main").concat(), REVEALED);
    }
    let shown = pages.get(&format!("/requests/{id}")).await.texts("main").concat();
    assert_has(&shown, ORDINARY);
    assert_has(&shown, "named \"a<U+000A>b\", c<U+0085>d");
}

#[tokio::test]
async fn a_form_posts_back_what_it_was_given_and_says_what_that_hides() {
    let ((site, _), browser) = tokio::join!(Site::start(), Browser::open());
    let members = json!([{"kind": "Group", "name": format!("{DISGUISED}\u{ffff}")}]);
    site.alice.patch("/tenants/search", json!({"members": members})).await.ok();

    site.app.sign_in(&browser, "alice").await;
    browser.goto(&format!("{}/tenants/search/edit", site.app.url)).await;
    browser.sees("#about-members", &format!("cannot be seen: group:{REVEALED}<U+FFFF>")).await;
    browser.press("Save").await;
    browser.wait_for("The tenant is saved").await;
    assert_eq!(site.alice.get("/tenants/search").await.ok()["members"], members);
    browser.close().await;
}

#[tokio::test]
async fn mail_and_slack_show_what_a_text_hides() {
    let mut mailpit = Mailpit::new();
    mailpit.start().await;
    let app = mailpit.app(&[]).await;
    let alice = app.owner().await;
    let receiver = Receiver::start();
    let channel = json!({"name": "chat", "kind": "slack", "url": receiver.url("/in")});
    app.admin.post("/channels", channel).await.ok();

    alice.ask_for_budget("search", &reason()).await;
    app.deliveries("state=delivered", 2).await;
    let slack = receiver.received("/in")[0].json()["blocks"][1]["text"]["text"].take();
    let slack = slack.as_str().unwrap().replace("&lt;", "<").replace("&gt;", ">");
    let mail = mailpit.messages().await[0]["Text"].take();
    for text in [&slack, mail.as_str().unwrap()] {
        assert_harmless(text);
        assert_has(text, REVEALED);
        assert_has(text, ORDINARY);
    }
}

#[tokio::test]
async fn no_offline_command_passes_an_escape_sequence_on() {
    let role = |rule: &str| {
        let name = r#""a\e[2J\u202Eb""#;
        let head = "apiVersion: rbac.authorization.k8s.io/v1";
        format!(
            "{head}\nkind: ClusterRole\nmetadata: {{name: {name}}}\nrules: [{rule}]\n---\n\
             {head}\nkind: ClusterRoleBinding\nmetadata: {{name: b}}\n\
             roleRef: {{kind: ClusterRole, name: {name}}}\nsubjects: [{{kind: User, name: {name}}}]"
        )
    };
    let sound = role("{apiGroups: [''], resources: [secrets], verbs: [get]}");
    let broken = role(r#"{"v\e[2J\u202Eb": [get]}"#);
    let denial = "pods is forbidden: User \"a\u{202e}b\" cannot list resource \"pods\" in API \
                  group \"\" in the namespace \"team\"";
    for (arguments, input) in [
        (vec!["review", "-"], sound.as_str()),
        (vec!["review", "-"], &broken),
        (vec!["review", "a\u{1b}[2J\u{202e}b"], ""),
        (vec!["narrow", "-", "--namespace", "team"], &broken),
        (vec!["narrow", "-", "--namespace", "a\u{202e}b"], ""),
        (vec!["explain", "-"], denial),
    ] {
        let ran = leasehold(&arguments, input).await;
        let printed = format!("{}{}", ran.stdout, ran.stderr);
        assert_harmless(&printed);
        assert_has(printed.replace("\\u{202e}", "<U+202E>"), "<U+202E>b");
    }
}
