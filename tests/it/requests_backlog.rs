//! Pending requests hold nothing else up.
