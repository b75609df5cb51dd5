//! The names that workflows and settings refer to are checked.
