//! The open connections of one listener. Past the cap, the address with the most loses one.

use std::{
    collections::HashMap,
    net::IpAddr,
    sync::{Arc, Mutex},
};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::connection::{Connection, Phase};
use crate::access::shares::Key;

/// Each may hold 90 KiB, with a long head and a small body.
const MOST_CONNECTIONS: usize = 640;
/// Each may hold 128 KiB.
const MOST_LONG_HEADS: usize = 32;

#[derive(Clone)]
pub(super) struct Roll {
    open: Arc<Mutex<Open>>,
    long_heads: Arc<Semaphore>,
}

#[derive(Default)]
struct Open {
    by_address: HashMap<Key, HashMap<u64, Connection>>,
    count: usize,
    last_number: u64,
}

/// A connection's place on the roll, which it leaves when this is dropped.
pub(super) struct Entry {
    pub connection: Connection,
    roll: Roll,
    address: Key,
    number: u64,
    long_head: Option<OwnedSemaphorePermit>,
}

impl Default for Roll {
    fn default() -> Self {
        Self { open: Arc::default(), long_heads: Semaphore::new(MOST_LONG_HEADS).into() }
    }
}

impl Roll {
    pub fn enter(&self, address: IpAddr) -> Entry {
        let address = Key::address(address);
        let connection = Connection::new();
        let mut open = self.open.lock().expect("no holder panics");
        open.last_number += 1;
        open.count += 1;
        let number = open.last_number;
        open.by_address.entry(address.clone()).or_default().insert(number, connection.clone());
        if open.count > MOST_CONNECTIONS {
            open.close_one();
        }
        Entry { connection, roll: self.clone(), address, number, long_head: None }
    }
}

impl Open {
    /// The one that has been quiet longest, and if it can be helped, none whose call is running.
    fn close_one(&mut self) -> Option<()> {
        let (address, own) = self.by_address.iter().max_by_key(|(_, own)| own.len())?;
        let (&number, connection) = own.iter().min_by_key(|(_, connection)| {
            let state = connection.state();
            (state.is_working, state.heard_at)
        })?;
        connection.enter(Phase::Closed);
        self.remove(&address.clone(), number)
    }

    fn remove(&mut self, address: &Key, number: u64) -> Option<()> {
        let own = self.by_address.get_mut(address)?;
        own.remove(&number)?;
        if own.is_empty() {
            self.by_address.remove(address);
        }
        self.count -= 1;
        Some(())
    }
}

impl Entry {
    /// A connection keeps the buffer of its longest head, and so keeps this right too.
    pub fn may_have_long_head(&mut self) -> bool {
        if self.long_head.is_none() {
            self.long_head = self.roll.long_heads.clone().try_acquire_owned().ok();
        }
        self.long_head.is_some()
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.roll.open.lock().expect("no holder panics").remove(&self.address, self.number);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn past_the_cap_the_greediest_address_loses_a_connection_that_does_no_work() {
        let roll = Roll::default();
        let is_closed = |entry: &Entry| entry.connection.state().phase == Phase::Closed;
        let modest = roll.enter([192, 0, 2, 1].into());
        let greedy: Vec<_> =
            (1..MOST_CONNECTIONS).map(|_| roll.enter([192, 0, 2, 2].into())).collect();
        greedy[0].connection.start_work();
        assert!(!greedy.iter().any(is_closed));

        let newcomer = roll.enter([192, 0, 2, 3].into());
        assert_eq!(greedy.iter().filter(|entry| is_closed(entry)).count(), 1);
        assert!(![&modest, &greedy[0], &newcomer].into_iter().any(is_closed));
        drop(greedy);
        assert_eq!(roll.open.lock().unwrap().count, 2);
    }
}
