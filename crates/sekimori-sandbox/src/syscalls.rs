//! Refuses the few system calls that reach past a sandbox's namespaces.

use std::collections::BTreeMap;
use std::env::consts::ARCH;
use std::io;

use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

/// On x86-64, each call has a second number with this bit set.
const X32_BIT: i64 = 0x4000_0000;

/// Applies the filter to this process and all that it starts. A program for another processor is killed.
pub(crate) fn restrict() -> io::Result<()> {
    let program = filter().map_err(io::Error::other)?;
    seccompiler::apply_filter_all_threads(&program).map_err(io::Error::other)
}

fn filter() -> Result<BpfProgram, BackendError> {
    let is_vsock = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, libc::AF_VSOCK as u64)?;
    // A call with no conditions is always refused.
    let refused = [
        // A vsock reaches the hypervisor from any network namespace.
        (libc::SYS_socket, vec![SeccompRule::new(vec![is_vsock])?]),
        // A ring opens sockets without the call above.
        (libc::SYS_io_uring_setup, vec![]),
        // The session's keyring is inherited, with the user's Kerberos tickets and the like.
        (libc::SYS_keyctl, vec![]),
        (libc::SYS_add_key, vec![]),
        (libc::SYS_request_key, vec![]),
    ];
    let mut rules = BTreeMap::new();
    for (number, conditions) in refused {
        rules.insert(number | X32_BIT, conditions.clone());
        rules.insert(number, conditions);
    }
    let refusal = SeccompAction::Errno(libc::EPERM.unsigned_abs());
    SeccompFilter::new(rules, SeccompAction::Allow, refusal, ARCH.try_into()?)?.try_into()
}
