//! Which waiting task starts next, and with which cores or GPU.

use std::collections::{BTreeMap, BTreeSet};

use super::sharing::{Claim, Share, Shares};

/// What a running task holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grant {
    /// Cores set aside for it. A light task and a GPU's feeder take none.
    pub cores: usize,
    pub gpu: Option<Share>,
}

/// The tasks that could start, by what they need, and what is free.
#[derive(Default)]
pub struct Queues {
    pub light: BTreeSet<usize>,
    pub cpu: BTreeSet<usize>,
    pub gpu: BTreeMap<usize, Claim>,
    pub free_jobs: usize,
    free_cores: usize,
    shares: Shares,
    running_light: usize,
}

impl Queues {
    pub fn new(jobs: usize, cores: usize) -> Self {
        Self { free_jobs: jobs, free_cores: cores.max(jobs), ..Self::default() }
    }

    pub fn start_next(&mut self) -> Option<(usize, Grant)> {
        if self.free_jobs == 0 {
            return None;
        }
        let next = if let Some(task) = self.light.pop_first() {
            self.running_light += 1;
            (task, Grant { cores: 0, gpu: None })
        } else if let Some((task, share)) =
            self.gpu.iter().find_map(|(&task, claim)| Some((task, self.shares.take(claim)?)))
        {
            self.gpu.remove(&task);
            (task, Grant { cores: 0, gpu: Some(share) })
        } else if !self.cpu.is_empty() && self.free_cores > 0 {
            // The free cores are shared among the tasks that can start now or as soon as the light
            // ones end, so a lone task gets them all and a crowd gets one each.
            let cores = (self.free_cores / self.cpu.len().min(self.free_jobs + self.running_light)).max(1);
            self.free_cores -= cores;
            (self.cpu.pop_first()?, Grant { cores, gpu: None })
        } else {
            return None;
        };
        self.free_jobs -= 1;
        Some(next)
    }

    pub fn release(&mut self, grant: Grant) {
        self.free_jobs += 1;
        self.free_cores += grant.cores;
        if let Some(share) = grant.gpu {
            self.shares.release(share);
        }
        self.running_light -= usize::from(grant == Grant { cores: 0, gpu: None });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::device::{Card, CudaRelease};

    fn start_all(queues: &mut Queues) -> Vec<Grant> {
        std::iter::from_fn(|| queues.start_next()).map(|(_, grant)| grant).collect()
    }

    #[test]
    fn cores_are_neither_idle_nor_oversubscribed() {
        for (jobs, tasks, expected) in
            [(8, 1, vec![8]), (8, 3, vec![2, 3, 3]), (8, 20, vec![1; 8]), (2, 20, vec![4, 4])]
        {
            let mut queues = Queues::new(jobs, 8);
            queues.cpu.extend(0..tasks);
            assert_eq!(start_all(&mut queues).iter().map(|grant| grant.cores).collect::<Vec<_>>(), expected);
        }
    }

    #[test]
    fn a_gpu_is_taken_again_once_it_is_released() {
        let card = Card { capability: 80, free_memory: 10, release: CudaRelease::V13_0 };
        let claim = Claim { cards: [(0, card), (1, card)].into(), memory: None };
        let mut queues = Queues::new(8, 8);
        queues.gpu.extend((0..5).map(|task| (task, claim.clone())));
        let grants = start_all(&mut queues);
        assert_eq!(grants.iter().map(|grant| grant.gpu.unwrap().gpu).collect::<Vec<_>>(), [0, 1]);
        queues.release(grants[1]);
        assert_eq!(start_all(&mut queues), [grants[1]]);
    }
}
