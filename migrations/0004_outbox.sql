create table notices (
    id bigint generated always as identity primary key,
    at timestamptz not null default now(),
    topic text not null,
    tenant text not null,
    title text not null,
    text text not null,
    path text not null,
    data jsonb not null,
    audience text[] not null,
    excepted text[] not null
);
