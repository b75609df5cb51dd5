-- For counting and finding the pending requests about one namespace.
create index on requests (tenant, cluster, namespace) where state = 'pending';
-- The pending requests on which someone has given their word.
create index on requests (id) where state = 'pending'
    and (review->'approvals' <> '[]' or review->>'changes_requested_by' is not null);

-- Pending requests that a change has withdrawn, and that are closed in the background because they
-- were many. None can be approved meanwhile.
create table deferred_withdrawals (
    request bigint primary key,
    reason text not null
);

-- What the inbox last found when it worked a request out.
create table request_checks (
    request bigint primary key,
    -- The state of what the request rests on, as it was then.
    basis text not null,
    checked_at timestamptz not null,
    problem text,
    -- Null where they are the stored ones.
    terms jsonb
);
