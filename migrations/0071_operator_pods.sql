-- The workloads of an operator whose pods are not all ready, each with how many are.
alter table installations add column unready text[] not null default '{}';
