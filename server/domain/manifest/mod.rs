//! A file of Kubernetes objects, read as kubectl reads it and written so that kubectl reads the
//! same back.

mod bounds;
mod catalog;
mod compact;
mod error;
mod object;
mod placement;
mod read;
mod template;
#[cfg(test)]
mod tests;

pub(crate) use bounds::{Bounds, footprint};
pub use catalog::{Catalog, KindScope};
pub use error::ManifestError;
pub use object::{Object, RBAC_GROUP, items, text};
pub use placement::Placement;
use serde_json::Value;

pub const MOST_BYTES: usize = 32 << 20;
pub const MOST_OBJECTS: usize = 50_000;
/// Keys, values, lists and maps, with every alias expanded.
pub const MOST_NODES: usize = 3_000_000;
/// Those of them that aliases repeat: a few lines of aliases can stand for billions.
pub const MOST_ALIASED: usize = 300_000;
pub const MOST_DEPTH: usize = 100;

/// Objects in the order of their file. Lists are unpacked, and empty documents and comments are
/// gone.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Manifest {
    pub objects: Vec<Object>,
}

impl Manifest {
    /// Reads YAML or JSON, in UTF-8 or, after a byte order mark, UTF-16.
    pub fn read(bytes: &[u8]) -> Result<Self, ManifestError> {
        Self::read_within(bytes, Bounds::FILE)
    }

    /// The same for what a caller sent to the server.
    pub(crate) fn read_sent(bytes: &[u8]) -> Result<Self, ManifestError> {
        Self::read_within(bytes, Bounds::of_call(bytes.len()))
    }

    pub(crate) fn read_within(bytes: &[u8], bounds: Bounds) -> Result<Self, ManifestError> {
        if bytes.len() > MOST_BYTES {
            return Err(ManifestError::TooLarge);
        }
        let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
        if malformed {
            return Err(ManifestError::NotText);
        }
        read::objects(&text, bounds).map(|objects| Self { objects })
    }

    /// Takes objects that are already parsed, such as those that a cluster listed. Lists are
    /// unpacked.
    pub fn from_values(values: impl IntoIterator<Item = Value>) -> Result<Self, ManifestError> {
        let mut objects = Vec::new();
        values.into_iter().try_for_each(|value| read::unpack(value, None, &mut objects))?;
        Ok(Self { objects })
    }

    pub fn to_yaml(&self) -> String {
        let mut yaml = String::new();
        for object in &self.objects {
            yaml.push_str("---\n");
            yaml.push_str(&crate::domain::formats::yaml::write_unsorted(object.value()));
        }
        yaml
    }

    /// One `List`, which `kubectl apply` takes.
    pub fn into_list(self) -> Value {
        let mut list = serde_json::json!({"apiVersion": "v1", "kind": "List"});
        list["items"] = self.objects.into_iter().map(Object::into_value).collect();
        list
    }

    pub fn of_kind<'a>(
        &'a self,
        group: &'a str,
        kind: &'a str,
    ) -> impl Iterator<Item = &'a Object> {
        self.objects.iter().filter(move |object| object.is(group, kind))
    }
}
