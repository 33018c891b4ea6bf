//! The merge gate: a policy, and its verdict on a comparison. It reads no files, and words nothing.
//!
//! The verdict is an account. `standing.rs` gives each pipeline and shader its place in it, and
//! [`Reason::rule`] says which reasons for not judging one fail the gate.

mod account;
mod budget;
mod checks;
mod counterparts;
mod defaults;
mod derived;
mod item;
mod judge;
mod judging;
mod ledger;
mod limit;
mod naming;
#[cfg(test)]
mod oracle_test;
mod policy;
mod standing;
mod statistics;
#[cfg(test)]
mod tests;
mod verdict;
mod waiver;
mod widths;

pub use account::{Account, Reason, Standings, Unjudged};
pub use limit::{Limit, Scope, Share, parse_limit_option};
pub use policy::Policy;
pub use verdict::{
    Check, Concession, Examples, Loosened, LossCause, Remark, Rule, Sum, Verdict, Violation, Waived,
};
