//! Seeded choices.

pub(super) struct Dice(fastrand::Rng);

impl Dice {
    pub(super) fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    /// One of `choices`. What is listed twice is twice as likely.
    pub(super) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize].clone()
    }

    /// One of `choices`, each as likely as its weight.
    pub(super) fn weighted<T: Clone>(&mut self, choices: &[(u64, T)]) -> T {
        let all = choices.iter().flat_map(|(weight, it)| (0..*weight).map(move |_| it));
        self.pick(&Vec::from_iter(all)).clone()
    }

    pub(super) fn one_in(&mut self, times: u64) -> bool {
        self.below(times) == 0
    }

    pub(super) fn below(&mut self, bound: u64) -> u64 {
        self.0.u64(..bound)
    }
}
