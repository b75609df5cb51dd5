//! A process's memory in megabytes, by the kernel's count.

use leasehold::sandbox::Process;

pub fn peak(process: &Process) -> f64 {
    megabytes(process, "VmHWM:")
}

pub fn resident(process: &Process) -> f64 {
    megabytes(process, "VmRSS:")
}

/// The part of what is resident that is code and constants, mapped from files.
pub fn mapped(process: &Process) -> f64 {
    megabytes(process, "RssFile:")
}

/// By how much the peak during `work` passes what was resident before.
pub async fn growth(process: &Process, work: impl Future) -> f64 {
    const RESET_PEAK: &str = "5";
    std::fs::write(format!("/proc/{}/clear_refs", process.id()), RESET_PEAK).unwrap();
    let before = resident(process);
    work.await;
    peak(process) - before
}

fn megabytes(process: &Process, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.id())).unwrap();
    let amount = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    amount.trim_end_matches("kB").trim().parse::<f64>().unwrap() * 1.024e-3
}
