//! The order and the bounds of queues.

use std::{pin::Pin, sync::mpsc, time::Duration};

use futures::{FutureExt, poll};

use super::{call::Call, *};

const SHARE: Share = Share {
    what: "places",
    total: 2,
    per_group: 2,
    per_caller: 1,
    waiting: 3,
    patience: Duration::from_secs(600),
};

fn member(name: &str, tenant: u64) -> Party {
    Party { caller: Key::Account(name.parse().unwrap()), group: Key::Tenants(tenant) }
}

type Claim<'a> = Pin<Box<dyn Future<Output = Result<Lease, Busy>> + 'a>>;

async fn waiting<'a>(queue: &'a Queue, party: &'a Party, share: Share) -> Claim<'a> {
    let mut claim: Claim<'a> = Box::pin(queue.take(party, 1, share));
    assert!(poll!(&mut claim).is_pending());
    claim
}

#[tokio::test]
async fn a_newcomer_goes_before_another_callers_queue() {
    let queue = Queue::default();
    let share = Share { total: 1, ..SHARE };
    let (alice, bob) = (member("alice", 1), member("bob", 2));
    let held = queue.take(&alice, 1, share).await.unwrap();
    let mut again = waiting(&queue, &alice, share).await;
    let newcomer = waiting(&queue, &bob, share).await;
    drop(held);
    let held = newcomer.now_or_never().unwrap().unwrap();
    assert!(poll!(&mut again).is_pending());
    drop(held);
    assert!(again.now_or_never().unwrap().is_ok());
}

#[tokio::test]
async fn a_full_queue_refuses_its_caller_alone_until_a_waiter_leaves() {
    let queue = Queue::default();
    let (alice, bob) = (member("alice", 1), member("bob", 2));
    let _held = queue.take(&alice, 1, SHARE).await.unwrap();
    let mut claims = Vec::new();
    for _ in 0..SHARE.waiting {
        claims.push(waiting(&queue, &alice, SHARE).await);
    }
    let refusal = queue.take(&alice, 1, SHARE).await.err().unwrap().to_string();
    assert!(refusal.contains("share of places for one caller"), "{refusal}");
    assert!(queue.take(&bob, 1, SHARE).await.is_ok());
    claims.pop();
    drop(waiting(&queue, &alice, SHARE).await);
}

#[tokio::test]
async fn a_wait_ends_with_the_limit_that_held_it_up() {
    let queue = Queue::default();
    let share = Share { patience: Duration::ZERO, ..SHARE };
    let _first = queue.take(&member("alice", 1), 1, share).await.unwrap();
    let second = queue.take(&member("carol", 1), 1, share).await.unwrap();
    for (party, reason) in [
        (member("dave", 1), "share of places for one tenant"),
        (member("bob", 2), "Leasehold is at its limit of places"),
    ] {
        let refusal = queue.take(&party, 1, share).await.err().unwrap().to_string();
        assert!(refusal.contains(reason), "{refusal}");
    }
    drop(second);
    assert!(queue.take(&member("bob", 2), 1, share).await.is_ok());
}

#[tokio::test]
async fn a_grant_that_nobody_collects_is_given_back() {
    let queue = Queue::default();
    let alice = member("alice", 1);
    let held = queue.take(&alice, 1, SHARE).await.unwrap();
    let gone = waiting(&queue, &alice, SHARE).await;
    drop(held);
    drop(gone);
    assert!(queue.take(&alice, 1, SHARE).now_or_never().unwrap().is_ok());
}

#[tokio::test]
async fn work_keeps_its_place_when_its_caller_has_gone_and_delays_no_loop() {
    let call = Call::new(member("alice", 1));
    let (finish, finished) = mpsc::channel::<()>();
    let mut abandoned = Box::pin(call.run(heavy::run(move || finished.recv())));
    assert!(poll!(&mut abandoned).is_pending());
    drop(abandoned);

    let mut next = Box::pin(call.run(heavy::run(|| "a caller's")));
    assert!(poll!(&mut next).is_pending());
    assert_eq!(heavy::run(|| "a loop's").await.unwrap(), "a loop's");
    assert!(tokio::time::timeout(Duration::from_millis(100), &mut next).await.is_err());
    drop(finish);
    assert_eq!(next.await.unwrap(), "a caller's");
}

#[test]
fn addresses_of_one_network_are_one_stranger() {
    let key = |address: &str| Key::address(address.parse().unwrap());
    assert_eq!(key("2001:db8::1"), key("2001:db8::ffff:2"));
    assert_ne!(key("2001:db8::1"), key("2001:db8:0:1::1"));
    assert_eq!(key("::ffff:192.0.2.1"), key("192.0.2.1"));
    assert_ne!(key("::ffff:192.0.2.1"), key("::ffff:192.0.2.2"));
}
