//! What the server would refuse is known before the apply, and nothing is written.
