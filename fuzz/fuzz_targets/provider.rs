//! A provider address that parses reads back the same in both of the state's spellings.

#![no_main]

use preapply_core::unstable::ProviderRef;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(provider) = ProviderRef::from_state(text) else { return };
    for source in [None, Some("registry.terraform.io/hashicorp/kubernetes")] {
        assert_eq!(ProviderRef::from_state(&provider.to_state(source)).as_ref(), Ok(&provider));
    }
});
