//! Every way to log in, tried with kubectl and with preapply.
