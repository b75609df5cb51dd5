//! What a page must be like in any browser, and working one by keyboard alone.

use fantoccini::{
    actions::{InputSource, KeyAction, KeyActions},
    key::Key,
};
use serde_json::{Value, json};

use super::{Browser, browser::Firefox, eventually, npm};

const MOST_TABS: usize = 80;
/// A finding has the impact of its rule, so the lesser rules need not run.
const AXE: &str = "const done = arguments[0];
    const lesser = axe._audit.rules.filter(rule => ['minor', 'moderate'].includes(rule.impact));
    const rules = Object.fromEntries(lesser.map(rule => [rule.id, {enabled: false}]));
    axe.run({rules, resultTypes: ['violations']}).then(({violations}) => done(violations
        .map(found => `${found.id}: ${found.nodes.slice(0, 3).map(node => node.html.slice(0, 200)).join(' ')}`)), error => done([`${error}`]))";
const CONSOLE: &str = "const all = Services.console.getMessageArray().filter(it => it instanceof Ci.nsIScriptError);
    Services.console.reset();
    return all.filter(it => it.sourceName.startsWith('http://127.0.0.1') || it.category.startsWith('CSP')).map(it => it.message)";

impl Browser {
    pub async fn script(&self, source: &str) -> Value {
        self.client.execute(source, Vec::new()).await.unwrap()
    }

    /// What axe-core finds serious, what Firefox has said of our pages since the last call, and a
    /// page that is too wide.
    pub async fn faults(&self) -> Vec<String> {
        let axe = std::fs::read_to_string(
            npm::installed().await.1.join("node_modules/axe-core/axe.min.js"),
        )
        .unwrap();
        let found = self.client.execute_async(&format!("{axe}; {AXE}"), Vec::new()).await.unwrap();
        let mut faults: Vec<String> = serde_json::from_value(found).unwrap();
        if self.is_too_wide().await {
            faults.push("the page is wider than its window".into());
        }
        faults.extend(self.console().await);
        faults
    }

    pub async fn is_too_wide(&self) -> bool {
        self.script("return document.documentElement.scrollWidth > innerWidth").await == true
    }

    pub async fn console(&self) -> Vec<String> {
        let enter = async |context: &str| {
            self.client.issue_cmd(Firefox("moz/context", Some(json!({"context": context})))).await
        };
        enter("chrome").await.unwrap();
        let said = self.script(CONSOLE).await;
        enter("content").await.unwrap();
        serde_json::from_value(said).unwrap()
    }

    /// Waits until the page's scripts have run, which may be some time after it shows.
    pub async fn wait_for_scripts(&self) {
        eventually("the page has loaded", async || {
            let state = self.script("return document.readyState").await;
            if state == "complete" { Ok(()) } else { Err(state.to_string()) }
        })
        .await;
    }

    /// Types into whatever has the focus.
    pub async fn keys(&self, text: &str) {
        let press = |keys: KeyActions, value| {
            keys.then(KeyAction::Down { value }).then(KeyAction::Up { value })
        };
        self.client
            .perform_actions(text.chars().fold(KeyActions::new("keyboard".into()), press))
            .await
            .unwrap();
    }

    /// Presses Tab until the input of this name, or the control with these words, has the focus and
    /// shows it.
    pub async fn tab_to(&self, target: &str) {
        let focus = "const it = document.activeElement;
            return [getComputedStyle(it).outlineStyle, it.matches('button') ? null : it.getAttribute('name'), it.innerText.trim()]";
        for _ in 0..MOST_TABS {
            self.keys(&Key::Tab).await;
            let focus = self.script(focus).await;
            if focus[1] == target || focus[2] == target {
                return assert_ne!(
                    focus[0], "none",
                    "{target} does not show that it has the focus"
                );
            }
        }
        panic!("the keyboard does not reach {target:?} on {}", self.url().await);
    }

    pub async fn enter(&self, target: &str) {
        self.tab_to(target).await;
        self.keys(&Key::Enter).await;
    }
}
