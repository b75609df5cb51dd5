//! What is approved comes back from the cluster as it was.
