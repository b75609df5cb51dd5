-- Who an account is at the OpenID Connect provider.
create table identities (
    issuer text not null,
    subject text not null,
    user_name text not null unique references users,
    -- The roles that the provider's groups gave, as opposed to an admin.
    gave_admin boolean not null,
    gave_auditor boolean not null,
    -- Null once it has lapsed.
    lapses_at timestamptz,
    primary key (issuer, subject)
);
create index on identities (lapses_at);
