//! `explain`: a rule's page, by its id or by an error that it foretells.

mod page;
mod symptoms;

use std::io::{self, Read};

use preapply_core::Rule;
use preapply_providers::unstable::Fault;
use serde_json::json;

use super::Screen;
use crate::Error;
use crate::Format;

/// More than the log of any apply that someone would pipe in.
const MAX_INPUT_MIB: u64 = 16;

pub(super) fn explain(words: &[String], format: Format, screen: Screen) -> Result<String, Error> {
    let (faults, rules) = match words {
        [] if matches!(format, Format::Json) => (Vec::new(), Rule::all().collect()),
        [] => return Ok(Rule::all().map(|it| format!("{it:<22} {}\n", it.summary())).collect()),
        [dash] if dash == "-" => find(&piped()?)?,
        _ => find(&words.join(" "))?,
    };
    let markdown =
        |rule: &Rule| format!("# {rule}\n\n{}\n\n{}", rule.summary(), rule.explanation());
    let fault_page = |fault: &&Fault| {
        let Fault { what, remedy, .. } = fault;
        format!(
            "# A known fault of the provider\n\nThis error can come from `{}`: {what}.\n\n{remedy}\n",
            fault.affected()
        )
    };
    let pages =
        Vec::from_iter(rules.iter().map(markdown).chain(faults.iter().map(fault_page))).join("\n");
    Ok(match format {
        Format::Text => page::render(&pages, screen),
        Format::Markdown => pages,
        Format::Json => {
            let entry = |rule: &Rule| json!({"rule": rule, "summary": rule.summary(), "explanation": rule.explanation()});
            let fault = |it: &&Fault| json!({"provider": it.provider, "versions": it.versions, "rule": it.rule, "what": it.what, "remedy": it.remedy});
            let (rules, faults) =
                (Vec::from_iter(rules.iter().map(entry)), Vec::from_iter(faults.iter().map(fault)));
            format!(
                "{:#}\n",
                json!({"format_version": 1, "rules": rules, "provider_faults": faults})
            )
        }
        _ => return Err(Error::Input("explain prints text, markdown or json".into())),
    })
}

fn find(text: &str) -> Result<(Vec<&'static Fault>, Vec<Rule>), Error> {
    let text = text.trim();
    let rules = text.parse().map_or_else(|_| symptoms::rules_for(text), |rule| vec![rule]);
    let faults = symptoms::faults_for(text);
    if !(rules.is_empty() && faults.is_empty()) {
        return Ok((faults, rules));
    }
    // An error is not repeated: it may quote a secret.
    Err(Error::Input(if text.contains(char::is_whitespace) || text.is_empty() {
        "no rule knows that error. `preapply check` may still find its cause, and \
         `preapply explain` lists the rules"
            .into()
    } else {
        format!("invalid value '{text}': no rule is called that; `preapply explain` lists them")
    }))
}

fn piped() -> Result<String, Error> {
    let (mut bytes, limit) = (Vec::new(), MAX_INPUT_MIB << 20);
    let cannot_read = |cause| Error::cannot("read standard input".into(), cause);
    if io::stdin().take(limit + 1).read_to_end(&mut bytes).map_err(cannot_read)? as u64 > limit {
        return Err(Error::Input(format!("that is over {MAX_INPUT_MIB} MiB; give only the error")));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into())
}
