-- The gateway asks which of a caller's bindings have just ended.
create index on seen_bindings (cluster, until) where until is not null;
