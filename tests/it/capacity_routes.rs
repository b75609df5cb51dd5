//! Every route takes its worst body, many at once.
