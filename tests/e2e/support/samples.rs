//! Holds the manual's samples of output to real runs.

use preapply_tests::repository;

/// Asserts that the one `text` block of `page` stands in `output`, line for line.
#[track_caller]
pub(crate) fn assert_sample(page: &str, output: &str) {
    let text = std::fs::read_to_string(repository().join(page)).unwrap();
    let blocks = Vec::from_iter(text.split("```text").skip(1));
    assert_eq!(blocks.len(), 1, "{page} is to have one sample");
    let (sample, _) = blocks[0].split_once("```").unwrap();
    assert!(format!("\n{output}").contains(sample), "the sample in {page} is not from:\n{output}");
}
