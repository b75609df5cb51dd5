//! What ends with a person's removal, and what is said to stay.
