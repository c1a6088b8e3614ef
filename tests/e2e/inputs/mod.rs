//! Arguments, variables and files, given to Terraform and to preapply.
