//! Every SQL statement fits the migrated schema.
