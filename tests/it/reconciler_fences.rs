//! A late or foreign writer changes nothing that is not its own.
