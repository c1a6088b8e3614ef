//! A provider address that parses reads back the same in both of the state's spellings.

#![no_main]

use preapply_core::unstable::{ProviderName, ProviderRef};

const NAME: ProviderName = ProviderName("kubernetes");

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(provider) = ProviderRef::from_state(NAME, text) else { return };
    for source in [None, Some("registry.terraform.io/hashicorp/kubernetes")] {
        assert_eq!(ProviderRef::from_state(NAME, &provider.to_state(source)).as_ref(), Ok(&provider));
    }
});
