//! What parses prints as text that parses to the same, and any text can be a key.

#![no_main]

use preapply_core::unstable::{ModulePath, Target};
use preapply_core::{Address, Key};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(address) = text.parse::<Address>() {
        assert_eq!(address.to_string().parse(), Ok(address.clone()));
        assert_eq!(text.parse(), Ok(Target::Resource(address)));
    }
    if let Ok(module) = text.parse::<ModulePath>() {
        assert_eq!(module.to_string().parse(), Ok(module));
    }
    let key = Some(Key::Name(text.into()));
    let keyed = Address::new(ModulePath::default(), false, "t", "n").with_key(key);
    assert_eq!(keyed.to_string().parse(), Ok(keyed));
});
