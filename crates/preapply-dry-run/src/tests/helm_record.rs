use preapply_helm::unstable::Driver;

use crate::helm_record::release_text;

#[test]
fn a_body_that_holds_no_release_gives_no_text() {
    for (what, body) in [
        ("nothing", &b""[..]),
        ("another key", br#"{"data":{"other":"SDRzSQ=="}}"#),
        ("no base64", br#"{"data":{"release":"?"}}"#),
        ("no UTF-8", br#"{"data":{"release":"/w=="}}"#),
        ("no envelope", b"k8s\0\xff"),
        ("no data", b"k8s\0\x12\x05\n\x03\n\x01a"),
    ] {
        assert_eq!(release_text(body, Driver::Secret), None, "{what}");
    }
}
