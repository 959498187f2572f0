//! The ways out of a sandbox.
//!
//! [`serve`] is an HTTP proxy on a sandbox's listeners. It opens no connection itself, and asks an [`Exit`] for each.
//! A child server's exit is a [`HostList`]. An agent's exit uses [`Network`] and [`Models`], which turn each
//! connection and each request to a model into a call of the engine.

#![warn(missing_docs)]

mod addresses;
mod host_list;
mod models;
mod network;
mod passage;
mod proxy;
mod target;
mod tunnel;
mod witness;

pub use self::addresses::Governed;
pub use self::host_list::{HostList, HostPattern};
pub use self::models::{Api, MODELS, MODELS_PATH, ModelSettings, Models, models_upstream};
pub use self::network::{NETWORK, Network, NetworkSettings, network_upstream};
pub use self::passage::{BACKEND, Unrelayed};
pub use self::proxy::{Body, Exit, Refused, serve, whole};
pub use self::target::Target;
pub use self::witness::{Blocked, Witness};
