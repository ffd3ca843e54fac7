//! The loop left alone: kills, signals, limits, and whatever an agent does to the user's files.

mod kills;
