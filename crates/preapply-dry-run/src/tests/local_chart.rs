use std::fs;

use tempfile::TempDir;

use crate::local_chart::read_chart;

/// Each file holds its own name.
fn folder_of(files: &[&str]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for name in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, name).unwrap();
    }
    folder
}

#[test]
fn a_chart_is_its_files_without_subcharts_and_what_tools_keep_there() {
    let own = [".helmignore", "Chart.yaml", "templates/charts/a.yaml"];
    let others = ["charts/sub/Chart.yaml", ".git/HEAD", ".terraform/environment"];
    let mut chart = read_chart(folder_of(&[own, others].concat()).path());
    assert_eq!(chart.as_mut().unwrap().remove("charts/sub"), Some(Vec::new()));
    assert_eq!(chart, Some(own.map(|name| (name.into(), name.into())).into()));
}

#[test]
fn a_folder_that_helm_would_not_load_is_no_chart() {
    assert!(read_chart(folder_of(&["values.yaml"]).path()).is_none());
    let large = folder_of(&["Chart.yaml"]);
    fs::File::create(large.path().join("blob")).unwrap().set_len(101 << 20).unwrap();
    assert!(read_chart(large.path()).is_none());
}

#[cfg(unix)]
#[test]
fn links_are_followed_and_a_loop_ends() {
    let (chart, shared) = (folder_of(&["Chart.yaml"]), folder_of(&["a.yaml"]));
    std::os::unix::fs::symlink(shared.path(), chart.path().join("templates")).unwrap();
    assert_eq!(read_chart(chart.path()).unwrap()["templates/a.yaml"], b"a.yaml");
    std::os::unix::fs::symlink(chart.path(), chart.path().join("again")).unwrap();
    assert!(read_chart(chart.path()).is_none());
}
