//! The picture of objects: every step of a plan and its state, the same for every provider.

use std::collections::{BTreeMap, HashMap};

use crate::kinds::BuiltIn;
use crate::order::Graph;
use crate::step::{Step, Verb};
use crate::{Address, ObjectId};

/// The steps, by object and by address, on whichever cluster. A release is one object here: what it
/// holds is known only once its record is read and its chart is rendered.
#[derive(Debug, Default)]
pub struct Objects {
    /// The order of the steps.
    pub graph: Graph,
    steps: Vec<Step>,
    /// For each address in the plan, the step that leaves it as it will be.
    last: BTreeMap<Address, usize>,
    by_block: HashMap<Address, Vec<usize>>,
    by_object: HashMap<ObjectId, Vec<usize>>,
    /// For kinds whose scope only the server knows: by object, whatever its namespace.
    by_name: HashMap<ObjectId, Vec<usize>>,
    releases: Vec<usize>,
    unnamed: Vec<usize>,
}

impl Objects {
    /// Indexes `steps`. Of a replacement, the destroy must come first.
    pub fn new(steps: Vec<Step>, graph: Graph) -> Self {
        let mut objects = Self { graph, ..Self::default() };
        for (position, step) in steps.iter().enumerate() {
            if step.is_planned && !step.is_deposed() {
                objects.last.insert(step.address.clone(), position);
            }
            let Some(object) = &step.object else {
                objects.unnamed.extend(
                    (step.holds_afterwards() || step.verb == Verb::Reads).then_some(position),
                );
                continue;
            };
            objects.by_object.entry(object.clone()).or_default().push(position);
            if object.is_release() {
                objects.releases.push(position);
            } else if BuiltIn::of(object).is_none() {
                objects.by_name.entry(object.in_namespace(None)).or_default().push(position);
            }
        }
        for &position in objects.last.values() {
            objects.by_block.entry(steps[position].block.clone()).or_default().push(position);
        }
        Self { steps, ..objects }
    }

    /// Every step, also those that only the state tells.
    pub fn all(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter()
    }

    /// One step for each address in the plan. Of a replacement, it is the create.
    pub fn planned(&self) -> impl Iterator<Item = &Step> + Clone {
        self.last.values().map(|&position| &self.steps[position])
    }

    /// The one of those for `address`.
    pub fn step(&self, address: &Address) -> Option<&Step> {
        self.last.get(address).map(|&position| &self.steps[position])
    }

    /// Those of the instances of `block`.
    pub fn instances<'a>(&'a self, block: &Address) -> impl Iterator<Item = &'a Step> + use<'a> {
        self.at(self.by_block.get(block))
    }

    /// The steps that name `object`.
    pub fn on<'a>(&'a self, object: &ObjectId) -> impl Iterator<Item = &'a Step> + use<'a> {
        self.at(self.by_object.get(object))
    }

    /// The steps that name `object` in any namespace, if its kind may turn out to have none.
    pub fn namesakes<'a>(&'a self, object: &ObjectId) -> impl Iterator<Item = &'a Step> + use<'a> {
        self.at(self.by_name.get(&object.in_namespace(None)))
    }

    /// The steps of releases whose names are known.
    pub fn releases(&self) -> impl Iterator<Item = &Step> {
        self.at(Some(&self.releases))
    }

    /// The steps that will hold or read an object whose name waits on another change.
    pub fn unnamed(&self) -> impl Iterator<Item = &Step> {
        self.at(Some(&self.unnamed))
    }

    fn at<'a>(&'a self, positions: Option<&'a Vec<usize>>) -> impl Iterator<Item = &'a Step> {
        positions.into_iter().flatten().map(|&position| &self.steps[position])
    }
}
