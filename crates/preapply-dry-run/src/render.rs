//! Has Helm render charts beside their dry runs. It is stopped before its first object.

use preapply_core::unstable::{Config, Rendered, Rendering, Side, Step, Trial, Variant};
use preapply_helm::unstable::Revision;
use preapply_plugin::unstable::Error;
use preapply_providers::unstable::{Releases, made_up_steps};
use tempfile::TempDir;

use crate::chart::{self, Purpose};
use crate::launch::Launch;
use crate::local_chart::write_chart;
use crate::server::Server;

/// One rendering of a release's chart.
pub struct Wanted<'a> {
    /// The release's step in the plan.
    pub release: &'a Step,
    /// How it is rendered.
    pub variant: &'a Variant,
    /// The revision that is installed, if that is known.
    pub installed: Option<&'a Revision>,
}

/// The rendering of each of `wanted`, in their order. It fails if the provider keeps crashing.
pub async fn render_all(
    server: &Server,
    launch: &Launch,
    config: &Config,
    wanted: &[Wanted<'_>],
) -> Result<Vec<Rendered>, Error> {
    let Some((helm, driver)) = launch.provider.releases().zip(launch.driver) else {
        return Ok(vec![Err(String::new()); wanted.len()]);
    };
    let folders = Vec::from_iter(wanted.iter().map(|it| installed_chart(launch, helm, it)));
    let steps = Vec::from_iter(wanted.iter().zip(&folders).map(|(it, folder)| {
        let chart = folder.as_ref().and_then(|it| it.path().to_str());
        let purpose = match it.variant {
            Variant::MadeUp { .. } => Purpose::Witness,
            Variant::Definitions => Purpose::Definitions,
            _ => Purpose::Rendering,
        };
        let filled = made_up_steps(it.release, config).map(|[first, _]| first);
        let release = filled.as_ref().unwrap_or(it.release);
        (helm.for_rendering(release, config, it.variant, chart), purpose)
    }));
    let steps = Vec::from_iter(steps.iter().map(|(step, purpose)| (step, *purpose)));
    let rendered = |(Trial { chart, .. }, wanted): (Trial, &Wanted<'_>)| {
        let chart = chart.unwrap_or_default();
        if *wanted.variant == Variant::Definitions && !chart.definitions.is_empty() {
            return Ok(Rendering { definitions: chart.definitions, ..Rendering::default() });
        }
        chart
            .rendering
            .ok_or_else(|| chart.failure.map(|it| it.message().into()).unwrap_or_default())
    };
    let trials = chart::try_all(server, launch, config, helm, driver, &steps).await?;
    Ok(trials.into_iter().zip(wanted).map(rendered).collect())
}

/// The chart as its record has it, since a folder has been edited by now. A record has no subcharts,
/// so a chart that needs some from a repository is fetched again instead.
fn installed_chart(launch: &Launch, helm: &dyn Releases, wanted: &Wanted<'_>) -> Option<TempDir> {
    let is_earlier = matches!(wanted.variant, Variant::MadeUp { side: Side::Before, .. });
    let (files, has_dependencies) = wanted.installed.filter(|_| is_earlier)?.chart_files()?;
    let today = helm.options(wanted.release).local_chart.map(|it| launch.dir.join(it));
    let today = today.filter(|it| it.is_dir());
    (today.is_some() || !has_dependencies).then(|| write_chart(files, today.as_deref()).ok())?
}
