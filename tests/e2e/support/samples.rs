//! Holds the manual's samples of output to real runs.

use preapply_tests::repository;

/// Asserts that the one `text` block of `page` stands in `output`, however its lines are wrapped.
#[track_caller]
pub(crate) fn assert_sample(page: &str, output: &str) {
    let text = std::fs::read_to_string(repository().join(page)).unwrap();
    let blocks = Vec::from_iter(text.split("```text").skip(1));
    assert_eq!(blocks.len(), 1, "{page} is to have one sample");
    let (sample, _) = blocks[0].split_once("```").unwrap();
    let unwrapped = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
    let is_there = unwrapped(output).contains(&unwrapped(sample));
    assert!(is_there, "the sample in {page} is not from:\n{output}");
}
