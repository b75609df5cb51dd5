//! Bodies are bounded in size, time and number.
