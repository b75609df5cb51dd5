//! A database that a release wrote opens whole.
