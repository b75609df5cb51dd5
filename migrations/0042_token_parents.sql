-- The token with which this one was made. Revoking that one revokes this one.
alter table tokens add column parent bigint references tokens on delete cascade;
create index on tokens (parent) where parent is not null;
