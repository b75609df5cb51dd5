//! Each caller and tenant has a share.
