-- The pending requests to work out again, because something that they rest on has changed.
-- It has no reference to requests, so that filling it never waits for a decision.
create table stale_requests (
    request bigint primary key,
    since timestamptz not null default clock_timestamp()
);

-- How each request came to be. For those that exist, their author and their reason are the only record.
update requests set review = review || '{"source": "file"}'
where starts_with(draft->>'reason', 'Declared in a file.');
update requests set review = review || '{"source": "end_date"}'
where author = 'leasehold' and kind = 'release';
-- One that its author has edited asks for what they wrote, and no longer for the denial's fix.
update requests r set review = review || '{"source": "denial"}'
where exists (select from denials where request = r.id)
    and not exists (select from request_events where request = r.id and act = 'edited');
