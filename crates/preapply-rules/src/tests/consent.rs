use super::prelude::*;

const BLOCKED: &str = "already-exists blocked";
const ADOPTED: &str = "already-exists repairable: adopt team/default";
const OTHER: &str = "kubernetes_service_account.other";

fn default_account(live: Value) -> Scene {
    Scene::new().create(ACCOUNT, named("default")).live(account("default"), live)
}

fn annotated(key: &str) -> Scene {
    default_account(json!({"metadata": {"annotations": {key: "x"}}}))
}

fn configure(scene: Scene, metadata: Value) -> Scene {
    scene.change(ACCOUNT, |change| change.after = change.after.take().meta(metadata))
}

#[test]
fn a_bare_default_account_needs_no_consent() {
    assert_eq!(default_account(json!({})).outcome(), [ADOPTED]);
}

#[test]
fn anything_else_needs_a_pattern_that_matches() {
    let keyed = r#"kubernetes_service_account.a["it's"]"#;
    let scene = Scene::new().create(keyed, named("app")).live(account("app"), json!({}));
    scene.finds(BLOCKED, r#"--adopt 'kubernetes_service_account.a["it'\''s"]'"#);
    for pattern in ["kubernetes_secret.*", ACCOUNT] {
        assert_eq!(scene.clone().adopt(pattern).outcome(), [BLOCKED], "{pattern}");
    }
    for pattern in ["*", "kubernetes_service_account.a[*]", keyed] {
        let outcome = scene.clone().adopt(pattern).outcome();
        assert_eq!(outcome, ["already-exists repairable: adopt team/app"], "{pattern}");
    }
}

#[test]
fn only_an_account_gets_the_privilege_of_the_name_default() {
    let scene = Scene::new().create(SECRET, named("default"));
    assert_eq!(scene.live(in_team("Secret", "default"), json!({})).outcome(), [BLOCKED]);
}

#[test]
fn whatever_the_apply_would_remove_is_named_and_needs_consent() {
    for (live, lost) in [
        (json!({"metadata": {"labels": {"tier": "a"}}}), "label tier"),
        (json!({"metadata": {"annotations": {"eks.amazonaws.com/role-arn": "a"}}}), "role-arn"),
        (json!({"metadata": {"annotations": {"example.k8s.io/a": "a"}}}), "example.k8s.io/a"),
        (json!({"secrets": names(&["extra"])}), "secret extra"),
        (json!({"imagePullSecrets": names(&["registry"])}), "image pull secret registry"),
    ] {
        default_account(live.clone()).finds(BLOCKED, lost);
        default_account(live).adopt("*").finds(ADOPTED, lost);
    }
}

#[test]
fn what_the_configuration_keeps_is_no_removal() {
    let live = json!({"metadata": {"labels": {"tier": "a"}}, "imagePullSecrets": names(&["r"])});
    let planned = named("default").meta(json!({"labels": {"tier": "b"}}));
    let planned = planned.with(json!({"image_pull_secret": names(&["r"])}));
    assert_eq!(default_account(live).create(ACCOUNT, planned).outcome(), [ADOPTED]);
}

#[test]
fn the_accounts_own_token_is_no_removal_but_a_second_one_is() {
    let scene = default_account(json!({"secrets": names(&["default-token-aaaaa"])}))
        .kubernetes("1.22.4")
        .live(in_team("Secret", "default-token-aaaaa"), token_of("default"))
        .live(in_team("Secret", "spare"), token_of("default"));
    assert_eq!(scene.outcome(), [ADOPTED]);
    let both = json!({"secrets": names(&["spare", "default-token-aaaaa"])});
    scene.live(account("default"), both).finds(BLOCKED, "secret spare");
}

#[test]
fn lost_data_keys_are_named_without_their_values() {
    let live = json!({"data": {"kept": "canary", "lost": "canary"}});
    let scene = Scene::new().live(in_team("Secret", "s"), live);
    let scene = scene.create(SECRET, named("s").with(json!({"data": {"kept": "new"}})));
    scene.finds(BLOCKED, "remove its data key lost.");
    assert!(!format!("{:?}", scene.only()).contains("canary"));

    let computed =
        scene.create(SECRET, named("s")).change(SECRET, |s| s.unknown["data"] = json!(true));
    assert!(!computed.only().finding.message.contains("remove"));
}

#[test]
fn hidden_keys_follow_the_provider_version() {
    for (key, provider, outcome) in [
        ("kubectl.kubernetes.io/last-applied-configuration", "3.2.1", ADOPTED),
        ("deprecated.daemonset.template.generation", "3.2.1", ADOPTED),
        ("app.kubernetes.io/name", "2.2.0", ADOPTED),
        ("app.kubernetes.io/name", "2.3.2", BLOCKED),
        ("service.beta.kubernetes.io/lb", "2.9.0", ADOPTED),
        ("service.beta.kubernetes.io/lb", "2.10.0", BLOCKED),
        ("example.kubernetes.io/a", "2.3.1", BLOCKED),
        ("example.kubernetes.io/a", "2.3.2", ADOPTED),
    ] {
        assert_eq!(annotated(key).provider(provider).outcome(), [outcome], "{key} on {provider}");
    }
}

#[test]
fn the_providers_ignore_lists_keep_keys_out_of_state() {
    let keys = json!({"annotations": {"iam.gke.io/account": "x"}, "labels": {"cost-centre": "x"}});
    let scene = default_account(json!({"metadata": keys}));
    let ignoring = scene.clone().provider_ignores(r"gke\.io/", "^cost");
    assert_eq!(ignoring.outcome(), [ADOPTED]);
    let metadata = &ignoring.entry().attributes["metadata"][0];
    assert_eq!((&metadata["annotations"], &metadata["labels"]), (&json!({}), &json!({})));

    let swapped = scene.clone().provider_ignores("^cost", r"gke\.io/");
    swapped.finds(BLOCKED, "label cost-centre and annotation iam.gke.io/account");
    scene.provider_ignores("(", "^cost").finds(BLOCKED, "its annotation iam.gke.io/account");
}

#[test]
fn the_first_configured_key_erases_hidden_and_ignored_ones() {
    let first_key = || json!({"annotations": {"new": "x"}});
    let hidden = "kubernetes.io/description";
    configure(annotated(hidden), first_key()).finds(BLOCKED, hidden);
    configure(annotated("iam"), first_key()).provider_ignores("iam", "").finds(BLOCKED, "iam");
    annotated(hidden).unknown(ACCOUNT, "annotations").finds(BLOCKED, hidden);
    annotated(hidden)
        .change(ACCOUNT, |change| {
            change.unknown = json!({"metadata": [{"annotations": {"new": true}}]})
        })
        .finds(BLOCKED, hidden);

    let scene = configure(annotated(hidden), first_key());
    let one_key = scene.clone().ignore_changes(ACCOUNT, &["metadata", "annotations", hidden]);
    one_key.finds(BLOCKED, hidden);
    // With a key in state, the provider patches key by key.
    let patched = scene.live(account("default"), json!({"metadata": first_key()}));
    assert_eq!(patched.outcome(), [ADOPTED]);
}

#[test]
fn ignore_changes_keeps_what_it_covers() {
    for path in
        [&[][..], &["metadata"], &["metadata", "annotations"], &["metadata", "annotations", "a"]]
    {
        assert_eq!(annotated("a").ignore_changes(ACCOUNT, path).outcome(), [ADOPTED], "{path:?}");
    }
    for path in [&["metadata", "labels"][..], &["metadata", "annotations", "b"], &["secret"]] {
        assert_eq!(annotated("a").ignore_changes(ACCOUNT, path).outcome(), [BLOCKED], "{path:?}");
    }
    let pulls = default_account(json!({"imagePullSecrets": names(&["r"])}));
    assert_eq!(pulls.ignore_changes(ACCOUNT, &["image_pull_secret"]).outcome(), [ADOPTED]);
}

#[test]
fn an_object_with_another_owner_needs_its_exact_address() {
    let label = |key: &str, value: &str| json!({"labels": {key: value}});
    let annotation = |key: &str| json!({"annotations": {key: "x"}});
    for (metadata, owner) in [
        (json!({"ownerReferences": [{"kind": "Tenant", "name": "t"}]}), "Tenant t"),
        (annotation("meta.helm.sh/release-name"), "Helm"),
        (label("app.kubernetes.io/managed-by", "Helm"), "Helm"),
        (label("heritage", "Tiller"), "Helm"),
        (annotation("argocd.argoproj.io/tracking-id"), "Argo CD"),
        (label("argocd.argoproj.io/instance", "x"), "Argo CD"),
        (label("kustomize.toolkit.fluxcd.io/name", "x"), "Flux"),
        (label("helm.toolkit.fluxcd.io/name", "x").with(annotation("meta.helm.sh/a")), "Flux"),
        (annotation("fluxcd.io/sync-checksum"), "Flux"),
        (label("eks.amazonaws.com/component", "coredns"), "an EKS add-on"),
        (annotation("components.gke.io/component-name"), "a GKE add-on"),
        (label("kubernetes.azure.com/managedby", "aks"), "an AKS add-on"),
        (label("addonmanager.kubernetes.io/mode", "Reconcile"), "the add-on manager"),
        (label("kubernetes.io/cluster-service", "true"), "a cluster add-on"),
    ] {
        // Nothing would be removed, so the owner is all that stands in the way.
        let scene = default_account(json!({"metadata": metadata})).ignore_changes(ACCOUNT, &[]);
        let words = format!("managed by {owner}");
        scene.finds(BLOCKED, &words);
        scene.clone().adopt("*").finds(BLOCKED, "no wildcard");
        scene.adopt(ACCOUNT).finds(ADOPTED, &words);
    }
}

#[test]
fn terraform_is_not_another_owner() {
    let labels = json!({"labels": {"app.kubernetes.io/managed-by": "Terraform"}});
    let scene = configure(default_account(json!({"metadata": labels})), labels);
    assert_eq!(scene.outcome(), [ADOPTED]);
}

#[test]
fn an_object_that_is_being_deleted_is_never_adopted() {
    default_account(terminating()).adopt(ACCOUNT).finds(BLOCKED, "being deleted");
}

#[test]
fn an_object_that_would_be_replaced_is_never_adopted() {
    let generated = default_account(json!({"metadata": {"generateName": "def"}}));
    generated.adopt(ACCOUNT).finds(BLOCKED, "would replace it");
}

#[test]
fn an_object_that_another_address_holds_is_never_adopted() {
    let scene = default_account(json!({})).adopt(ACCOUNT).stored(OTHER, "team/default", json!({}));
    let holds = format!("{OTHER} already holds it");
    scene.clone().plan(OTHER, Action::Nothing, named("default")).finds(BLOCKED, &holds);
    scene.clone().block(OTHER, |_| {}).targeted().finds(BLOCKED, &holds);
    let leaving = scene.clone().plan(OTHER, REPLACE, named("next"));
    let leaving = leaving.change(OTHER, |change| change.before = named("default"));
    leaving.finds("renamed blocked", &format!("terraform state mv {OTHER} {ACCOUNT}"));
    assert_eq!(leaving.skip(Rule::Renamed).outcome(), SILENT);
    assert_eq!(scene.plan(OTHER, Action::Forget, named("default")).outcome(), [ADOPTED]);
}

#[test]
fn a_deposed_entry_holds_its_object_too() {
    let scene = default_account(json!({})).adopt(ACCOUNT);
    scene.stored(ACCOUNT, "team/default", json!({"deposed": "0badc0de"})).finds(BLOCKED, "destroy");
}

#[test]
fn two_new_blocks_for_one_object_get_it_neither() {
    let scene = default_account(json!({})).create(OTHER, named("default")).adopt("*");
    assert_eq!(scene.outcome(), [BLOCKED, BLOCKED]);
}

#[test]
fn a_holder_under_another_alias_counts_only_on_the_same_cluster() {
    let held_via = |server, uid: &str| {
        default_account(json!({}))
            .via(alias("b"), Ok(server))
            .applied(OTHER, account("default"), named("default"))
            .live(account("default"), json!({"metadata": {"uid": uid}}))
    };
    assert_eq!(held_via("https://main", "uid-default").outcome(), [BLOCKED]);
    assert_eq!(held_via("https://proxy-to-main", "uid-default").outcome(), [BLOCKED]);
    assert_eq!(held_via("https://elsewhere", "another-uid").outcome(), [ADOPTED]);
}

#[test]
fn skipped_provisioners_are_mentioned() {
    let scene = default_account(json!({})).block(ACCOUNT, |block| block.has_provisioner = true);
    scene.finds(ADOPTED, "provisioners do not run");
}

#[test]
fn a_map_that_is_ignored_whole_is_never_replaced() {
    let scene = configure(annotated("kubernetes.io/hidden"), json!({"annotations": {"new": "x"}}));
    assert_eq!(scene.ignore_changes(ACCOUNT, &["metadata", "annotations"]).outcome(), [ADOPTED]);
}

#[test]
fn a_key_whose_value_is_unknown_is_kept() {
    let unknown = json!({"metadata": [{"annotations": {"role": true}}]});
    assert_eq!(
        annotated("role").change(ACCOUNT, |change| change.unknown = unknown).outcome(),
        [ADOPTED]
    );
}

#[test]
fn a_manifest_removes_nothing() {
    let metadata = json!({"name": "default", "namespace": "team"});
    let manifest = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata});
    let scene = Scene::new().live(account("default"), json!({"metadata": {"labels": {"a": "b"}}}));
    let scene = scene.create("kubernetes_manifest.m", json!({"manifest": manifest}));
    assert_eq!(scene.outcome(), [ADOPTED]);
}

#[test]
fn what_the_apply_would_overwrite_is_named_without_its_value() {
    let labelled = |tier| json!({"labels": {"tier": tier}});
    let scene = configure(default_account(json!({"metadata": labelled("a")})), labelled("b"));
    scene.finds(ADOPTED, "would overwrite its metadata.labels.tier.");

    let named_after = |before: Value, after: Value| {
        let scene = Scene::new().live(in_team("Secret", "s"), json!({})).create(SECRET, named("s"));
        let rehearsed = scene
            .clone()
            .plan(SECRET, Action::Update, after)
            .change(SECRET, |change| change.before = before);
        let mut proposal = scene.only();
        crate::remedies::add_rehearsed_effects(
            &mut proposal,
            &rehearsed.to_objects(),
            &rehearsed.config,
        );
        Some(proposal.finding.message.split_once("would overwrite its ")?.1.to_owned())
    };
    for (before, after, paths) in [
        (
            json!({"data": {"a": "canary", "b": "x", "lost": "x"}}),
            json!({"data": {"a": "new", "b": "x", "c": "x"}}),
            Some("data.a."),
        ),
        (
            json!({"spec": [{"replicas": "5", "paused": true}]}),
            json!({"spec": [{"replicas": "1", "paused": null}]}),
            Some("spec.paused and spec.replicas."),
        ),
        (
            json!({"spec": [{"selector": {"a": "x"}}]}),
            json!({"spec": [{"selector": {"b": "x"}}]}),
            Some("spec.selector.a."),
        ),
        (json!({"rule": [{"a": 1}, {"a": 2}]}), json!({"rule": [{"a": 1}]}), Some("rule.")),
        (json!({"data_wo_revision": 2}), json!({"data_wo_revision": 1}), Some("data_wo.")),
        (
            json!({"unset": null, "wait_for_rollout": true}),
            json!({"unset": "x", "wait_for_rollout": false}),
            None,
        ),
    ] {
        assert_eq!(named_after(before, after).as_deref(), paths);
    }
}
