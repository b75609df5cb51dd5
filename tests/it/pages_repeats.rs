//! Every form is safe to send twice.
