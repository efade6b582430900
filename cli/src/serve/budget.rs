//! Sharing out the files that the process may have open. Each connection is one.

use anyhow::{Result, ensure};

/// For the store, the standard streams, name lookups and polling.
const OWN: usize = 32;
/// Each of the two kinds gets this many, however low the limit.
const FEWEST: usize = 8;
/// Beyond this many calls at once, memory and the agent itself are the limit. The operator may ask for more.
const USUAL_AGENT_CALLS: usize = 1_024;
/// Beyond this many of people's files at once, each only comes more slowly.
const USUAL_FETCHES: usize = 32;
/// As high as Linux goes by default.
const HIGHEST_LIMIT: u64 = 1 << 20;

/// How many connections of each kind may be open at once.
#[derive(Debug, PartialEq)]
pub struct Budget {
    pub agent_calls: usize,
    pub incoming: usize,
}

/// Raises the soft limit on open files to the hard one, and gives the result.
pub fn raise_file_limit() -> usize {
    let limit = rlimit::increase_nofile_limit(HIGHEST_LIMIT).unwrap_or_else(|error| {
        tracing::warn!(%error, "the limit on open files could not be raised, and is taken to be 256");
        256
    });
    limit.min(HIGHEST_LIMIT) as usize
}

impl Budget {
    /// Shares what `reserved` leaves evenly, since each call of the agent may come back to commit.
    pub fn new(limit: usize, reserved: usize, agent_calls: Option<usize>) -> Result<Self> {
        let free = limit.saturating_sub(OWN + reserved).max(2 * FEWEST);
        let agent_calls = agent_calls.unwrap_or((free / 2).min(USUAL_AGENT_CALLS));
        ensure!(
            agent_calls <= free - FEWEST,
            "a limit of {limit} open files leaves room for --agent-calls {} at most; raise it with ulimit -n",
            free - FEWEST
        );
        Ok(Self { agent_calls, incoming: free - agent_calls })
    }

    /// Gives some of the incoming connections over to fetching people's files, and says how many.
    pub fn take_fetches(&mut self) -> usize {
        let fetches = (self.incoming / 4).min(USUAL_FETCHES);
        self.incoming -= fetches;
        fetches
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shares_fit_the_limit() {
        let shares =
            |limit, calls| Budget::new(limit, 48, calls).map(|it| (it.agent_calls, it.incoming)).ok();
        assert_eq!(shares(1_024, None), Some((472, 472)));
        assert_eq!(shares(1_024, Some(900)), Some((900, 44)));
        assert_eq!(shares(1_024, Some(937)), None);
        assert_eq!(shares(65_536, None), Some((1_024, 64_432)));
        assert_eq!(shares(20, None), Some((8, 8)));
    }
}
