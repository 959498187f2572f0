//! Counts attempts to sign in. The count is in the store, so it holds across restarts and replicas.

use std::net::IpAddr;
use std::time::Duration;

use jiff::Timestamp;
use sekimori_store::{Allowance, Batch, Charge, Committed, Ledger};
use sha2::{Digest, Sha256};

use crate::refusal::Refusal;

const WINDOW: Duration = Duration::from_secs(10 * 60);
/// Less than `PER_NAME`, so that one address cannot lock a person out everywhere.
const PER_NAME_AND_ADDRESS: i64 = 10;
const PER_NAME: i64 = 30;
const PER_ADDRESS: i64 = 30;

/// Charged before the password is checked, so that attempts made at once cannot pass the limit.
pub(super) async fn charge(ledger: &Ledger, name: &str, address: IpAddr) -> Result<(), Refusal> {
    let (name, network) = (bucket(name), network(address));
    let limits = [
        (format!("sign-in name {name} from {network}"), PER_NAME_AND_ADDRESS),
        (format!("sign-in name {name}"), PER_NAME),
        (format!("sign-in from {network}"), PER_ADDRESS),
    ];
    let charge = |(key, total)| Charge { key, amount: 1, limits: vec![Allowance { total, window: Some(WINDOW) }] };
    let batch =
        Batch { now: Timestamp::now().as_millisecond(), charges: limits.map(charge).into(), ..Batch::default() };
    match ledger.commit(batch).await? {
        Committed::Yes => Ok(()),
        _ => Err(Refusal::Throttled),
    }
}

/// People type passwords into the name's field, so the store gets too little of it to recover one.
fn bucket(name: &str) -> String {
    Sha256::digest(name).iter().take(2).map(|byte| format!("{byte:02x}")).collect()
}

/// One machine has all of the loopback range, and commonly a whole IPv6 /64.
fn network(address: IpAddr) -> String {
    match address {
        _ if address.is_loopback() => "loopback".to_owned(),
        IpAddr::V4(address) => address.to_string(),
        IpAddr::V6(address) => format!("{:x}/64", address.to_bits() >> 64),
    }
}
