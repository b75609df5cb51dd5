//! An installed operator is kept as it was approved.
