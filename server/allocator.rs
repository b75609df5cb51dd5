//! Makes glibc's allocator hold less memory. With any other C library it does nothing.

use std::time::Duration;

const BETWEEN_RETURNS: Duration = Duration::from_secs(30);

/// Left alone, glibc gives each thread a heap of its own, and keeps a password hash's 7 MiB in each
/// that computed one. To be called before any thread starts.
pub fn configure() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it only sets parameters of the allocator, and no other thread runs yet.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 4 << 20);
        libc::mallopt(libc::M_ARENA_MAX, 2);
    }
}

/// glibc keeps what was freed in small pieces, and a large buffer would come on top of that.
pub fn return_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and any thread may call it at any time.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Runs until it is dropped. Without it, a server stays as large as its busiest moment made it.
pub async fn keep_returning() {
    loop {
        tokio::time::sleep(BETWEEN_RETURNS).await;
        return_free_memory();
    }
}
