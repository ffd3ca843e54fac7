//! The gate and its record, through the real binaries.

mod by_hand;
mod case;
mod catalogue;
mod record;
mod sandbox;
mod shop;
