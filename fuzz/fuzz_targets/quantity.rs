//! Any quantity is read or refused. No sum overflows, and one of a usual size is printed exactly.
#![no_main]

use preapply_core::unstable::Quantity;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Some(amount) = Quantity::of(&text.into()) {
        let _ = (amount * amount + amount - amount.share(3)).to_string();
        if text.len() <= 6 && !text.contains(['e', 'E', 'n', 'u', '.']) {
            assert_eq!(Quantity::of(&amount.to_string().into()), Some(amount));
        }
    }
});
