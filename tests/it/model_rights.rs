//! After random histories, every right on the cluster traces to a valid approval.
