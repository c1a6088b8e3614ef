//! Draws situations. Each limit is drawn near the need, where the answer is hard.
//!
//! Nothing here knows the forecast. It draws no new image that crashes or is absent, since only
//! running that would tell.

mod custom;
mod dice;
mod draft;
mod limits;
mod plain;
pub(super) mod planted;
mod rollout;
mod storage;
mod surroundings;
mod workload;

use super::situation::{Provider, Situation};
use dice::Dice;
use draft::Draft;

/// So many situations in a row ask for different node ports.
pub(super) const NODE_PORT_SLOTS: usize = 40;

/// The same for the same two numbers, however many are drawn.
pub(super) fn situation(seed: u32, index: usize) -> Situation {
    let mut dice = Dice::new(u64::from(seed) << 32 | index as u64);
    let provider = dice.weighted(&[
        (3, Provider::Chart),
        (3, Provider::Typed),
        (2, Provider::Manifest),
        (2, Provider::Kubectl),
    ]);
    let mut draft = Draft::new(dice, provider, format!("s{seed}-{index}"));
    match draft.dice.below(20) {
        _ if index % 12 == 11 => custom::draw(&mut draft),
        0 => plain::counted(&mut draft),
        1 => plain::node_ports(&mut draft, 30000 + 2 * (index % NODE_PORT_SLOTS)),
        2 => plain::secrets(&mut draft),
        3 | 4 => storage::draw(&mut draft),
        _ => surroundings::draw(rollout::draw(&mut draft), &mut draft),
    }
    draft.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_gives_the_same_situations_and_each_can_be_read_back() {
        let printed = |index| serde_json::to_string(&situation(7, index)).unwrap();
        let all = Vec::from_iter((0..300).map(printed));
        for (index, line) in all.iter().enumerate() {
            assert_eq!(*line, printed(index));
            let read: Situation = serde_json::from_str(line).unwrap();
            assert_eq!(serde_json::to_string(&read).unwrap(), *line);
        }
        let words = "Chart Typed Manifest Kubectl Create Update Replace Adopt Delete Rerun DaemonSet \
                     StatefulSet Job helm.sh/hook ResourceQuota LimitRange pod-security nodePort taints \
                     partition Ledger ownerReferences whenScaled PersistentVolume\"";
        for word in words.split(' ') {
            assert!(all.iter().any(|it| it.contains(word)), "{word} is never drawn");
        }
    }
}
