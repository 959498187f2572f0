//! Seeded property tests over generated policies, records and calls.
//! `SEKIMORI_SEED` picks another seed, and `SEKIMORI_SCALE` multiplies the number of cases.

mod agreement;
mod backend;
mod desk;
mod gateway;
mod generate;
mod model;
mod narrowing;
mod policy;
mod runner;
mod two_backends;
