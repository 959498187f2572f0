//! The commands, through the real binary, in front of the sample CRM.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::indexing_slicing)]

mod audit;
mod config;
mod crm;
mod demo;
mod explain;
mod logins;
mod pins;
mod running;
mod serving;
mod site;
