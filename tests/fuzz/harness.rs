//! Runs one input at a time, and watches what it costs.

use std::{
    collections::BTreeMap,
    fmt::Debug,
    io::Write,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Mutex, Once, PoisonError,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use crate::{dice::Dice, heap};

const MOST_BYTES: usize = 128 << 20;
/// Processor time, so that a busy machine fails nothing.
const MOST_SECONDS: u64 = 60;

/// The heap and the panic hook are the whole program's, so the tests take turns.
static TURN: Mutex<()> = Mutex::new(());
/// Also those that the code under test catches, since each fills the log.
static PANICS: Mutex<Option<Vec<String>>> = Mutex::new(None);
static SEED: AtomicU64 = AtomicU64::new(0);
static STARTED_AT: AtomicU64 = AtomicU64::new(u64::MAX);

/// Gives `parse` the inputs that `generate` makes, each from a seed of its own.
pub fn fuzz<Input: Debug>(usual_cases: u64, generate: fn(&mut Dice) -> Input, parse: fn(&Input)) {
    let first = setting("LEASEHOLD_SEED", 1);
    let seeds = first..first + setting("LEASEHOLD_CASES", usual_cases);
    check_all(seeds.map(|seed| (seed, generate(&mut Dice::new(seed)))), parse);
}

/// For inputs that once failed.
pub fn replay<Input: Debug>(inputs: impl IntoIterator<Item = Input>, parse: fn(&Input)) {
    check_all((0..).zip(inputs), parse);
}

fn check_all<Input: Debug>(cases: impl Iterator<Item = (u64, Input)>, parse: fn(&Input)) {
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    static WATCH: Once = Once::new();
    WATCH.call_once(watch);

    // The first input for each fault, so that one run shows them all.
    let mut findings = BTreeMap::new();
    for (seed, input) in cases {
        SEED.store(seed, Relaxed);
        if let Some(fault) = fault_of(|| parse(&input)) {
            let shown: String = format!("{input:?}").chars().take(600).collect();
            let place = fault.lines().next().unwrap_or_default().to_owned();
            findings.entry(place).or_insert(format!("seed {seed}: {fault}\n{shown}"));
        }
    }
    assert!(findings.is_empty(), "{}", Vec::from_iter(findings.into_values()).join("\n\n"));
}

fn fault_of(work: impl FnOnce()) -> Option<String> {
    *PANICS.lock().unwrap() = Some(Vec::new());
    STARTED_AT.store(processor_seconds(), Relaxed);
    let peak = heap::peak_of(|| drop(catch_unwind(AssertUnwindSafe(work))));
    STARTED_AT.store(u64::MAX, Relaxed);
    let panics = PANICS.lock().unwrap().take().unwrap_or_default();
    let too_much = (peak > MOST_BYTES).then(|| format!("it held {} MiB", peak >> 20));
    panics.into_iter().next().or(too_much)
}

fn watch() {
    let usual_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| match PANICS.lock().unwrap().as_mut() {
        Some(panics) => panics.push(panic.to_string().chars().take(600).collect()),
        None => usual_hook(panic),
    }));
    std::thread::spawn(|| {
        while processor_seconds().saturating_sub(STARTED_AT.load(Relaxed)) < MOST_SECONDS {
            std::thread::sleep(Duration::from_secs(1));
        }
        name_the_running_case();
        std::process::abort();
    });
}

/// For a case that cannot be stopped. It allocates nothing.
pub fn name_the_running_case() {
    let seed = SEED.load(Relaxed);
    let _ending_anyway = writeln!(std::io::stderr(), "seed {seed} runs away with time or memory");
}

fn processor_seconds() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it only writes to `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    time.tv_sec.unsigned_abs()
}

fn setting(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |text| text.parse().unwrap())
}

#[test]
fn a_caught_panic_and_a_large_heap_are_findings() {
    let finding = |parse: fn(&())| {
        let failure = catch_unwind(|| replay([()], parse)).unwrap_err();
        *failure.downcast::<String>().unwrap()
    };
    assert!(finding(|()| drop(catch_unwind(|| panic!("hidden")))).contains("hidden"));
    let large = |(): &()| drop(std::hint::black_box(Vec::<u8>::with_capacity(200 << 20)));
    assert!(finding(large).contains("it held"));
}
