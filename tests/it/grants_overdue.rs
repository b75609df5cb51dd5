//! A right that outlives its end is reported.
