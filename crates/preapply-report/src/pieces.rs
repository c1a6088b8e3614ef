//! Tells the code in a sentence from its prose, so that what is pasted arrives whole.

use std::sync::LazyLock;

use regex::Regex;

/// Another spelling for a command or a flag, such as `--skip renamed`, or `None` to keep it.
pub type Respell = fn(&str) -> Option<String>;

pub(crate) enum Piece<'a> {
    Prose(&'a str),
    /// Set off by backticks.
    Code(&'a str),
    /// With its value, if it has one.
    Flag(&'a str),
}

static CODE: LazyLock<Regex> = LazyLock::new(|| {
    let quoted = r"(?:'[^']*'|\\')+";
    // What no word of a sentence looks like: an address, a duration, a PLACEHOLDER.
    let bare = r"[\w./=:@-]*[._=/0-9A-Z](?:[\w./=:@-]*\w)?\b";
    let flag = format!(
        r"--(?:skip|deny) [a-z][a-z-]*(?:=(?:{quoted}|{bare}))?|--[a-z][a-z-]*(?: (?:{quoted}|{bare}))?|-[a-z]+=(?:{quoted}|{bare})"
    );
    Regex::new(&format!(r"`(?<code>[^`]+)`|(?:^|[\s(])(?<flag>{flag})")).expect("it is constant")
});

pub(crate) fn pieces(sentence: &str) -> Vec<Piece<'_>> {
    let (mut pieces, mut done) = (Vec::new(), 0);
    for found in CODE.captures_iter(sentence) {
        let whole = found.get_match();
        let (start, piece) = match found.name("flag") {
            Some(flag) => (flag.start(), Piece::Flag(flag.as_str())),
            None => (whole.start(), Piece::Code(whole.as_str().trim_matches('`'))),
        };
        pieces.extend([Piece::Prose(&sentence[done..start]), piece]);
        done = whole.end();
    }
    pieces.push(Piece::Prose(&sentence[done..]));
    pieces
}

/// `text` with its commands and flags respelled. A line after the first is one piece of code.
pub fn respell(text: &str, spelling: Respell) -> String {
    let mut lines = text.split('\n');
    let sentence = pieces(lines.next().unwrap_or_default()).into_iter().map(|piece| match piece {
        Piece::Prose(prose) => prose.into(),
        Piece::Code(code) => format!("`{}`", spelling(code).as_deref().unwrap_or(code)),
        Piece::Flag(flag) => spelling(flag).map_or(flag.into(), |other| format!("`{other}`")),
    });
    let block = lines.map(|line| format!("\n{}", spelling(line).as_deref().unwrap_or(line)));
    sentence.chain(block).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flag_takes_its_value_and_no_word_of_the_sentence() {
        for (sentence, marked) in [
            ("Pass --adopt a_b.c. Then go.", "Pass `<--adopt a_b.c>`. Then go."),
            (r#"--adopt 'a.b["it'\''s `x`"]' now"#, r#"`<--adopt 'a.b["it'\''s `x`"]'>` now"#),
            (
                "Pass --kubeconfig or --context a=NAME",
                "Pass `<--kubeconfig>` or `<--context a=NAME>`",
            ),
            ("Or pass --skip refused=a_b.c.", "Or pass `<--skip refused=a_b.c>`."),
            ("Or pass --deny 'refused=a.b[0]'.", "Or pass `<--deny 'refused=a.b[0]'>`."),
            ("Pass --create-tokens too.", "Pass `<--create-tokens>` too."),
            (
                "(--fix-config does) --skip token-wait.",
                "(`<--fix-config>` does) `<--skip token-wait>`.",
            ),
            ("Run `a --b`, with -target=a.b.", "Run `<a --b>`, with `<-target=a.b>`."),
            ("A well--known one - or `not\nb --c", "A well--known one - or `not\n<b --c>"),
        ] {
            assert_eq!(respell(sentence, |code| Some(format!("<{code}>"))), marked);
            assert_eq!(respell(sentence, |_| None), sentence);
        }
    }
}
