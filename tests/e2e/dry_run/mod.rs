//! What the server would say to the apply, learnt with nothing written.

mod gate;
