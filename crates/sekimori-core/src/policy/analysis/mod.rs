//! Answers questions about all possible calls. What plain logic cannot settle goes to an SMT solver, which the
//! caller supplies.

mod formula;
mod limit;
mod model;
mod prover;

pub(crate) use self::formula::Formula;
pub(crate) use self::limit::Limit;
pub(crate) use self::model::Model;
pub(crate) use self::prover::Prover;
pub use self::prover::{Question, Solution, Solver, Witness};
