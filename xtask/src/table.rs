//! Markdown tables.

pub(crate) fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let line = |cells: [String; N]| {
        let cells = cells.map(|cell| cell.split_whitespace().collect::<Vec<_>>().join(" "));
        let cells = cells.map(|cell| cell.replace('|', "\\|"));
        format!("| {} |\n", cells.join(" | "))
    };
    let head = [header, ["---"; N]].map(|cells| cells.map(str::to_owned));
    head.into_iter().chain(rows).map(line).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_cell_cannot_leave_its_place() {
        let table = super::table(["A", "B"], [["x|y".into(), "one\n\ntwo".into()]]);
        assert_eq!(table, "| A | B |\n| --- | --- |\n| x\\|y | one two |\n");
    }
}
