//! Shares GPUs among tasks, within each one's memory.

use std::collections::BTreeMap;

use crate::support::device::Card;

/// Processes take turns on a GPU, so more of them only wait on each other.
const MOST_TASKS: usize = 4;

/// What a task asks for.
#[derive(Clone)]
pub struct Claim {
    /// The GPUs that would do, by index.
    pub cards: BTreeMap<usize, Card>,
    /// In bytes. A task with no estimate runs alone.
    pub memory: Option<u64>,
}

/// What a running task holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Share {
    pub gpu: usize,
    /// None for the whole GPU.
    pub memory: Option<u64>,
}

/// The shares that are held.
#[derive(Default)]
pub struct Shares(Vec<Share>);

impl Shares {
    /// A share of the least busy GPU that has room.
    pub fn take(&mut self, claim: &Claim) -> Option<Share> {
        let offer = |(&gpu, card): (&usize, &Card)| {
            let held: Vec<Option<u64>> =
                self.0.iter().filter(|share| share.gpu == gpu).map(|share| share.memory).collect();
            let memory = claim.memory.filter(|&memory| memory <= card.free_memory);
            let total: Option<u64> = held.iter().copied().chain([memory]).sum();
            let fits = held.len() < MOST_TASKS && total.is_some_and(|total| total <= card.free_memory);
            (held.is_empty() || fits).then_some((held.len(), Share { gpu, memory }))
        };
        let (_, share) = claim.cards.iter().filter_map(offer).min_by_key(|(tasks, _)| *tasks)?;
        self.0.push(share);
        Some(share)
    }

    pub fn release(&mut self, share: Share) {
        if let Some(index) = self.0.iter().position(|held| *held == share) {
            self.0.swap_remove(index);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::device::CudaRelease;

    fn claim(memory: Option<u64>) -> Claim {
        let card = |free_memory| Card { capability: 80, free_memory, release: CudaRelease::V13_0 };
        Claim { cards: [(0, card(10)), (1, card(24))].into(), memory }
    }

    #[test]
    fn tasks_spread_over_the_gpus_and_share_them_within_their_memory() {
        for (memory, expected) in [
            (None, &[0, 1][..]),
            (Some(30), &[0, 1]),
            (Some(12), &[0, 1, 1]),
            (Some(5), &[0, 1, 0, 1, 1, 1]),
            (Some(1), &[0, 1, 0, 1, 0, 1, 0, 1]),
        ] {
            let mut shares = Shares::default();
            let taken = std::iter::from_fn(|| shares.take(&claim(memory)));
            assert_eq!(taken.map(|share| share.gpu).collect::<Vec<_>>(), expected, "{memory:?}");
        }
    }

    #[test]
    fn a_task_that_runs_alone_waits_for_an_empty_gpu_and_keeps_others_off() {
        let mut shares = Shares::default();
        let [first, _] = [1, 1].map(|memory| shares.take(&claim(Some(memory))).unwrap());
        assert_eq!(shares.take(&claim(None)), None);
        shares.release(first);
        assert_eq!(shares.take(&claim(None)), Some(Share { gpu: 0, memory: None }));
        assert_eq!(shares.take(&claim(Some(1))).unwrap().gpu, 1);
    }
}
