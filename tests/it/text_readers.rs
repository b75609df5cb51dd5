//! Text reaches terminals and pages as text.
