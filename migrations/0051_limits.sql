-- Apart from the other settings, so that a script which replaces those leaves these alone.
alter table settings add column limits jsonb not null default '{}';
