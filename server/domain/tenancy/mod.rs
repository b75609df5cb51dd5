//! Tenants, the profiles that their namespaces start from, and how both are declared or adopted.

pub mod adoption;
pub(crate) mod capsule;
pub mod declared;
mod laxity;
pub(crate) mod limits;
pub(crate) mod objects;
pub mod privileges;
pub mod profile;
pub mod settings;
pub(crate) mod shipped;
pub mod tenant;
