//! Operators neither harm each other nor do more than their requests say.
