//! Feeds Leasehold's own parsers seeded input, and fails on a panic, a hang or too much memory.
//!
//! It is a program of its own because it replaces the allocator and the panic hook.
//! `LEASEHOLD_CASES` sets how many inputs each parser gets, and `LEASEHOLD_SEED` the first seed.

mod amounts;
mod audit;
mod cel;
mod denials;
mod dice;
mod harness;
mod heap;
