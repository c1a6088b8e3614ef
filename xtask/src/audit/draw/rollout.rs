//! What the apply does to a workload, and to those beside it.

use serde_json::{Value, json};

use super::draft::{Draft, Stage};
use super::workload::Workload;
use crate::audit::situation::{Provider, Wait};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Create,
    Update,
    Replace,
    Adopt,
    Delete,
    Rerun,
}

/// The workloads that run before the apply, and those that it is to start or keep.
#[derive(Default)]
pub(super) struct Rollouts {
    pub(super) old: Vec<Workload>,
    pub(super) new: Vec<Workload>,
}

pub(super) fn draw(draft: &mut Draft) -> Rollouts {
    let dice = &mut draft.dice;
    let kind =
        dice.weighted(&[(9, "Deployment"), (5, "StatefulSet"), (2, "DaemonSet"), (1, "Job")]);
    let step = dice.weighted(&[
        (4, Step::Create),
        (9, Step::Update),
        (3, Step::Replace),
        (2, Step::Adopt),
        (1, Step::Delete),
        (3, Step::Rerun),
    ]);
    // A Job cannot be updated.
    let step =
        if (kind, step) == ("Job", Step::Update) && !dice.one_in(4) { Step::Replace } else { step };
    draft.note(format!("{kind}, {step:?}"));
    let mut rollouts = Rollouts::default();
    add(draft, &mut rollouts, kind, "web", step);
    if step != Step::Rerun && draft.dice.one_in(5) {
        let step = draft.dice.pick(&[Step::Create, Step::Update, Step::Delete]);
        draft.note(format!("beside a Deployment, {step:?}"));
        add(draft, &mut rollouts, "Deployment", "worker", step);
    }
    if draft.provider == Provider::Chart && step != Step::Delete && draft.dice.one_in(3) {
        add_hook(draft, &mut rollouts);
    }
    rollouts
}

fn add(draft: &mut Draft, all: &mut Rollouts, kind: &'static str, name: &'static str, step: Step) {
    let old = Workload::draw(&mut draft.dice, kind, name);
    let mut new = old.changed(&mut draft.dice);
    let provider = draft.provider;
    match step {
        Step::Create => new = old.clone(),
        Step::Adopt => draft.leave_for_adoption(old.object()),
        Step::Rerun => fail_earlier(draft, &old, &mut new),
        _ => drop(draft.declare(Stage::First, old.object(), Wait::No)),
    }
    all.old.extend((step != Step::Create).then_some(old));
    if step == Step::Delete {
        return;
    }
    // A typed resource is replaced for its selector. The others must be told to, or are refused.
    let is_told = step == Step::Replace && draft.dice.one_in(2);
    match provider {
        _ if step != Step::Replace || is_told => {}
        Provider::Chart if !draft.dice.one_in(4) => (new.name, new.app) = ("site", "site"),
        _ => new.app = "site",
    }
    let wait = match draft.wait() {
        Wait::Yes if (provider, kind) == (Provider::Manifest, "Deployment") => {
            draft.dice.pick(&[Wait::Yes, Wait::Yes, Wait::Available])
        }
        _ if (provider, kind) == (Provider::Kubectl, "Job") => Wait::No,
        wait => wait,
    };
    let object = with_blanks(draft, new.object());
    let follows = name == "worker" && draft.dice.one_in(2);
    let others = Vec::from_iter(draft.situation.planned.iter().map(|it| it.name.clone()));
    let resource = draft.declare(Stage::Planned, object, wait);
    resource.is_replaced |= is_told;
    if follows && provider != Provider::Chart {
        resource.depends_on = others;
    }
    if provider == Provider::Kubectl && step == Step::Replace {
        resource.arguments.insert("force_new".into(), true.into());
    }
    all.new.push(new);
}

/// An earlier create or update has failed for its image, which this apply may keep.
fn fail_earlier(draft: &mut Draft, old: &Workload, new: &mut Workload) {
    let mut broken = old.clone();
    broken.image = draft.dice.pick(&["crash:1", "absent:1"]);
    let was_update = old.kind != "Job" && draft.dice.one_in(2);
    // An update by kubectl waits for 20 minutes, whatever it is told.
    let wait = match draft.provider {
        Provider::Kubectl if was_update => Wait::No,
        _ => draft.dice.pick(&[Wait::Briefly, Wait::Briefly, Wait::No]),
    };
    if was_update {
        draft.declare(Stage::First, old.object(), Wait::No);
    }
    draft.declare(if was_update { Stage::Second } else { Stage::First }, broken.object(), wait);
    match draft.dice.below(4) {
        0 => *new = broken,
        1 => new.image = broken.image,
        2 => *new = old.clone(),
        _ => {}
    }
    // Without an old pod, nothing shows that the image is bad.
    if old.replicas == 0 {
        new.image = old.image;
    }
}

fn add_hook(draft: &mut Draft, all: &mut Rollouts) {
    let hook = Workload::draw(&mut draft.dice, "Job", "chore");
    let when = draft.dice.pick(&["pre-install,pre-upgrade", "post-install,post-upgrade"]);
    let mut object = hook.object();
    object["metadata"]["annotations"] = json!({"helm.sh/hook": when});
    draft.note("a hook");
    draft.declare(Stage::Planned, object, Wait::Yes);
    all.new.push(hook);
}

/// Now and then, a field that is set to what its type has for nothing.
fn with_blanks(draft: &mut Draft, mut object: Value) -> Value {
    let pod = &mut object["spec"]["template"]["spec"];
    match draft.dice.below(32) {
        0 => pod["automountServiceAccountToken"] = json!(false),
        1 => pod["terminationGracePeriodSeconds"] = json!(0),
        2 => pod["containers"][0]["env"] = json!([{"name": "EMPTY", "value": ""}]),
        3 => pod["hostNetwork"] = json!(false),
        4 => pod["priorityClassName"] = json!(""),
        5 => pod["nodeSelector"] = Value::Null,
        6 => pod["enableServiceLinks"] = json!(false),
        _ => {}
    }
    object
}
