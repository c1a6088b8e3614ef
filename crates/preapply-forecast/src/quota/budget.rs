//! Whether the writes of one apply, and the rollouts that follow, fit one line of a quota.
//!
//! Steps that nothing orders may run in any order. So each is judged twice: with all the luck that
//! it can have, which is proof, and as things are likely to go.

use preapply_core::unstable::{Order, Quantity};

use super::usage::{Counted, Limit};
use crate::rollout::{Consequence, Hurdle, Rollout};

/// One line of a quota, and all that an apply does in its namespace.
pub struct Budget<'a> {
    /// The line, as the apply leaves it or deletes it.
    pub limit: &'a Limit<'a>,
    /// What it allows before the apply and after it. `None` is no limit.
    pub hard: [Option<Quantity>; 2],
    /// What is in use now.
    pub used: Quantity,
    /// The part of that which ends by itself, and which is none of the parties'.
    pub ending: Quantity,
    /// The writes.
    pub parties: &'a [Party<'a>],
    /// When the first of two parties acts, as seen from the second.
    pub order: &'a dyn Fn(usize, usize) -> Order,
    /// When the quota changes, as seen from a party.
    pub changes: &'a dyn Fn(usize) -> Order,
}

/// What one write takes and gives back.
#[derive(Default)]
pub struct Party<'a> {
    /// The object that it creates, or as it leaves it.
    pub takes: Option<Counted>,
    /// That object as it was, or what it deletes.
    pub frees: Vec<Counted>,
    /// What its controller does then.
    pub rollout: Option<&'a Rollout>,
}

/// A party that does not fit.
#[derive(Debug)]
pub struct Excess {
    /// Its position.
    pub party: usize,
    /// What comes of it; `None` if the server refuses the write itself.
    pub consequence: Option<Consequence>,
    /// Whether that holds in any order of the steps.
    pub is_certain: bool,
    /// Whether the write fits if a delete that nothing orders comes first, as it more often does than not.
    pub is_race: bool,
    /// What the quota allows then.
    pub hard: Quantity,
    /// What would be in use.
    pub peak: Quantity,
    /// When.
    pub shortfall: Shortfall,
}

/// What a quota has no room for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortfall {
    /// The objects that the apply writes.
    Writes,
    /// The pods that must start.
    Pods,
    /// The next new pod, beside the old ones that stay until it is ready.
    Surge,
}

#[derive(Clone, Copy, PartialEq)]
enum Outlook {
    Best,
    Likely,
}

/// What a party has of the limit.
#[derive(Clone, Copy, Default)]
struct Share {
    now: Quantity,
    /// The least at any time.
    least: Quantity,
    /// The least once its wait is over.
    awaited: Quantity,
    /// In the end, if nothing hinders it.
    last: Quantity,
}

impl Party<'_> {
    /// No less than it adds to what is in use of `limit`, at any time. A quota with room for that
    /// of all parties needs no budget.
    pub fn most_added(&self, limit: &Limit<'_>) -> Quantity {
        let taken = self.takes.iter().map(|it| limit.amount(it));
        taken.chain(self.rollout.map(|it| it.most_added(limit))).sum()
    }
}

impl Budget<'_> {
    /// The worst that comes of it, if it is too small.
    pub fn excess(&self) -> Option<Excess> {
        let shares = Vec::from_iter(self.parties.iter().map(|it| self.share(it)));
        let rank = |it: &Excess| {
            let is_fatal = it.consequence.is_none_or(|it| it >= Consequence::Outage);
            (
                it.is_certain && is_fatal,
                !it.is_race,
                it.consequence.is_none(),
                it.consequence,
                shares[it.party].last,
            )
        };
        let each = (0..shares.len()).flat_map(|party| {
            [Outlook::Best, Outlook::Likely].into_iter().flat_map(move |it| [(party, it)])
        });
        let own = each.flat_map(|(party, outlook)| {
            [self.of_write(party, outlook, &shares), self.of_rollout(party, outlook, &shares)]
        });
        own.chain([self.of_all_waits(&shares)]).flatten().max_by_key(rank)
    }

    /// A write is sent once, so only what is freed before it helps.
    fn of_write(&self, party: usize, outlook: Outlook, shares: &[Share]) -> Option<Excess> {
        let growth = self.growth(&self.parties[party]);
        let hard = self.hard_for(party, outlook).filter(|_| growth > Quantity::ZERO)?;
        let change = |(other, it): (usize, &Party<'_>)| {
            let (order, growth) = ((self.order)(other, party), self.growth(it));
            let pods = shares[other].least - shares[other].now - growth;
            match (outlook, order) {
                _ if other == party => growth,
                (_, Order::After) => Quantity::ZERO,
                // Of several that race, one is the last, unless the quota comes too late for it.
                (Outlook::Best, _) if growth > Quantity::ZERO => {
                    match self.hard_for(other, outlook) {
                        Some(theirs) if order == Order::Before || theirs <= hard => growth + pods,
                        _ => pods,
                    }
                }
                (Outlook::Likely, Order::Unordered) => growth.max(Quantity::ZERO),
                _ => growth + pods,
            }
        };
        let peak = self.used - self.ending + self.parties.iter().enumerate().map(change).sum();
        let (is_certain, shortfall) = (outlook == Outlook::Best, Shortfall::Writes);
        let racing = (0..shares.len()).filter(|it| (self.order)(*it, party) == Order::Unordered);
        let freed = racing.map(|it| self.growth(&self.parties[it]).min(Quantity::ZERO)).sum();
        (peak > hard).then_some(Excess {
            party,
            consequence: None,
            is_certain,
            is_race: !is_certain && peak + freed <= hard,
            hard,
            peak,
            shortfall,
        })
    }

    /// A controller tries again, so all that is freed before its wait ends helps.
    fn of_rollout(&self, party: usize, outlook: Outlook, shares: &[Share]) -> Option<Excess> {
        let (rollout, hard) = (self.parties[party].rollout?, self.hard_for(party, outlook)?);
        let change = |(other, share): (usize, &Share)| {
            let then = match (outlook, self.order_for(party, (self.order)(other, party))) {
                _ if other == party => self.taken(&self.parties[party]),
                (_, Order::After) => share.now,
                (Outlook::Best, Order::Before) => share.awaited,
                (Outlook::Best, Order::Unordered) => share.least,
                (Outlook::Likely, _) => share.last,
            };
            then - share.now
        };
        let others = self.used - self.ending + shares.iter().enumerate().map(change).sum();
        let run = rollout.run(Hurdle::Quota(self.limit, hard - others));
        let (wanted, is_beside_old) =
            run.refused.filter(|_| run.consequence > Consequence::Nothing)?;
        Some(Excess {
            party,
            consequence: Some(run.consequence),
            is_certain: outlook == Outlook::Best && run.is_certain,
            is_race: false,
            hard,
            peak: others
                + if is_beside_old { wanted } else { wanted.max(rollout.awaited(self.limit)) },
            shortfall: if is_beside_old { Shortfall::Surge } else { Shortfall::Pods },
        })
    }

    /// When the last wait ends, all that the waits need is there at once.
    fn of_all_waits(&self, shares: &[Share]) -> Option<Excess> {
        let growth = |party: &usize| shares[*party].awaited - shares[*party].now;
        let growing = (0..shares.len()).filter(|it| growth(it) > Quantity::ZERO);
        let party =
            growing.clone().filter(|it| self.parties[*it].rollout.is_some()).max_by_key(growth)?;
        let limits = growing.map(|it| self.hard_for(it, Outlook::Best));
        let hard = limits.collect::<Option<Vec<_>>>()?.into_iter().max()?;
        let peak = self.used - self.ending + (0..shares.len()).map(|it| growth(&it)).sum();
        let consequence = Some(Consequence::Fails);
        (peak > hard).then_some(Excess {
            party,
            consequence,
            is_certain: true,
            is_race: false,
            hard,
            peak,
            shortfall: Shortfall::Pods,
        })
    }

    fn hard_for(&self, party: usize, outlook: Outlook) -> Option<Quantity> {
        let [old, new] = self.hard;
        match (self.order_for(party, (self.changes)(party)), outlook) {
            (Order::After, _) => old,
            (Order::Unordered, Outlook::Best) => Some(old?.max(new?)),
            _ => new,
        }
    }

    /// What follows a write overlaps its rollout, unless the wait sees that through.
    fn order_for(&self, party: usize, order: Order) -> Order {
        match self.parties[party].rollout {
            Some(rollout) if order == Order::After && !rollout.is_awaited() => Order::Unordered,
            _ => order,
        }
    }

    fn share(&self, party: &Party<'_>) -> Share {
        let taken = self.taken(party);
        let own =
            Share { now: taken - self.growth(party), least: taken, awaited: taken, last: taken };
        party.rollout.map_or(own, |it| {
            let least = it.least(self.limit);
            Share {
                now: own.now + it.in_use(self.limit),
                least: taken + least,
                awaited: taken + least.max(it.awaited(self.limit)),
                last: taken + it.in_use_afterwards(self.limit),
            }
        })
    }

    fn taken(&self, party: &Party<'_>) -> Quantity {
        party.takes.iter().map(|it| self.limit.amount(it)).sum()
    }

    fn growth(&self, party: &Party<'_>) -> Quantity {
        self.taken(party) - party.frees.iter().map(|it| self.limit.amount(it)).sum()
    }
}
