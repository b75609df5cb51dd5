//! Stops a process that this test started, with its children, as a paused machine would.

use std::fs;

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

/// They go on when this is dropped, also in a test that fails.
pub struct Frozen(Vec<Pid>);

impl Frozen {
    pub fn with_children(id: u32) -> Self {
        let parent = Pid::from_raw(id.cast_signed());
        // The parent stops first, so that it neither starts nor reaps a child meanwhile.
        kill(parent, Signal::SIGSTOP).unwrap();
        let mut stopped = children_of(parent);
        stopped.retain(|child| kill(*child, Signal::SIGSTOP).is_ok());
        stopped.push(parent);
        Self(stopped)
    }
}

impl Drop for Frozen {
    fn drop(&mut self) {
        for process in &self.0 {
            let _may_have_ended = kill(*process, Signal::SIGCONT);
        }
    }
}

fn children_of(parent: Pid) -> Vec<Pid> {
    let parent_line = format!("\nPPid:\t{parent}\n");
    let mut children = Vec::new();
    for entry in fs::read_dir("/proc").unwrap().flatten() {
        let Ok(id) = entry.file_name().to_string_lossy().parse() else { continue };
        let status = fs::read_to_string(entry.path().join("status")).unwrap_or_default();
        if status.contains(&parent_line) {
            children.push(Pid::from_raw(id));
        }
    }
    children
}
