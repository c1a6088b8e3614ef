//! Any words survive the trip through `TF_CLI_ARGS`, and a refused flag never gets through.
#![no_main]

use preapply_terraform::unstable::{PlanArgs, join_cli_args, split_cli_args};

libfuzzer_sys::fuzz_target!(|line: &str| {
    let raw: Vec<String> = line.split('\0').map(Into::into).collect();
    for mut words in [Some(raw), split_cli_args(line)].into_iter().flatten() {
        assert_eq!(split_cli_args(&join_cli_args(&words)).as_ref(), Some(&words));
        if PlanArgs::new(&words).is_ok() {
            words.push("-refresh-only".into());
            assert!(PlanArgs::new(&words).is_err());
        }
    }
});
