//! Leasehold shares Kubernetes clusters among teams.
