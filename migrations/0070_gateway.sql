-- A token with a cluster opens that cluster's gateway, and nothing else.
alter table tokens add column cluster text references clusters on delete cascade;

-- The gateway asks which bindings name a caller.
create index on seen_bindings using gin (subjects jsonb_path_ops) where until is null;
