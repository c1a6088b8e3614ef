//! The protocol's messages, with only the fields that we use. Versions 5 and 6 number them alike,
//! but for two fields of [`Attribute`].

use std::collections::HashMap;

use prost::Message;

#[derive(Message)]
pub(crate) struct Empty {}

#[derive(Message)]
pub(crate) struct Dynamic {
    #[prost(bytes, tag = 1)]
    pub(crate) msgpack: Vec<u8>,
}

#[derive(Message)]
pub(crate) struct Diagnostic {
    #[prost(int32, tag = 1)]
    pub(crate) severity: i32,
    #[prost(string, tag = 2)]
    pub(crate) summary: String,
    #[prost(string, tag = 3)]
    pub(crate) detail: String,
}

/// Each schema stays encoded until it is needed: a run uses few of them.
#[derive(Message)]
pub(crate) struct Schemas {
    #[prost(bytes, tag = 1)]
    pub(crate) provider: Vec<u8>,
    #[prost(map = "string, bytes", tag = 2)]
    pub(crate) resources: HashMap<String, Vec<u8>>,
    #[prost(message, repeated, tag = 4)]
    pub(crate) diagnostics: Vec<Diagnostic>,
}

#[derive(Message)]
pub(crate) struct Schema {
    #[prost(int64, tag = 1)]
    pub(crate) version: i64,
    #[prost(message, required, tag = 2)]
    pub(crate) block: Block,
}

#[derive(Message)]
pub(crate) struct Block {
    /// Each an [`Attribute`], and an [`AttributeOf5`] or [`AttributeOf6`].
    #[prost(bytes, repeated, tag = 2)]
    pub(crate) attributes: Vec<Vec<u8>>,
    #[prost(message, repeated, tag = 3)]
    pub(crate) blocks: Vec<NestedBlock>,
}

#[derive(Message)]
pub(crate) struct NestedBlock {
    #[prost(string, tag = 1)]
    pub(crate) name: String,
    #[prost(message, required, tag = 2)]
    pub(crate) block: Block,
    #[prost(int32, tag = 3)]
    pub(crate) nesting: i32,
}

#[derive(Message)]
pub(crate) struct Attribute {
    #[prost(string, tag = 1)]
    pub(crate) name: String,
    #[prost(bytes, tag = 2)]
    pub(crate) type_json: Vec<u8>,
    #[prost(bool, tag = 5)]
    pub(crate) optional: bool,
    #[prost(bool, tag = 6)]
    pub(crate) computed: bool,
    #[prost(bool, tag = 7)]
    pub(crate) sensitive: bool,
}

#[derive(Message)]
pub(crate) struct AttributeOf5 {
    #[prost(bool, tag = 10)]
    pub(crate) write_only: bool,
}

#[derive(Message)]
pub(crate) struct AttributeOf6 {
    #[prost(message, optional, tag = 10)]
    pub(crate) nested: Option<NestedType>,
    #[prost(bool, tag = 11)]
    pub(crate) write_only: bool,
}

#[derive(Message)]
pub(crate) struct NestedType {
    #[prost(bytes, repeated, tag = 1)]
    pub(crate) attributes: Vec<Vec<u8>>,
    #[prost(int32, tag = 3)]
    pub(crate) nesting: i32,
}

#[derive(Message)]
pub(crate) struct Configure {
    #[prost(string, tag = 1)]
    pub(crate) terraform_version: String,
    #[prost(message, required, tag = 2)]
    pub(crate) config: Dynamic,
}

#[derive(Message)]
pub(crate) struct Configured {
    #[prost(message, repeated, tag = 1)]
    pub(crate) diagnostics: Vec<Diagnostic>,
}

#[derive(Message)]
pub(crate) struct Read {
    #[prost(string, tag = 1)]
    pub(crate) type_name: String,
    #[prost(message, required, tag = 2)]
    pub(crate) state: Dynamic,
    #[prost(bytes, tag = 3)]
    pub(crate) private: Vec<u8>,
}

#[derive(Message)]
pub(crate) struct State {
    #[prost(message, required, tag = 1)]
    pub(crate) state: Dynamic,
    #[prost(message, repeated, tag = 2)]
    pub(crate) diagnostics: Vec<Diagnostic>,
    #[prost(bytes, tag = 3)]
    pub(crate) private: Vec<u8>,
}

/// The request to plan, and also to apply.
#[derive(Message)]
pub(crate) struct Change {
    #[prost(string, tag = 1)]
    pub(crate) type_name: String,
    #[prost(message, required, tag = 2)]
    pub(crate) prior: Dynamic,
    #[prost(message, required, tag = 3)]
    pub(crate) next: Dynamic,
    #[prost(message, required, tag = 4)]
    pub(crate) config: Dynamic,
    #[prost(bytes, tag = 5)]
    pub(crate) private: Vec<u8>,
}

#[derive(Message)]
pub(crate) struct Planned {
    #[prost(message, required, tag = 1)]
    pub(crate) state: Dynamic,
    #[prost(bytes, tag = 3)]
    pub(crate) private: Vec<u8>,
    #[prost(message, repeated, tag = 4)]
    pub(crate) diagnostics: Vec<Diagnostic>,
}

#[derive(Message)]
pub(crate) struct Applied {
    #[prost(message, required, tag = 1)]
    pub(crate) state: Dynamic,
    #[prost(bytes, tag = 2)]
    pub(crate) private: Vec<u8>,
    #[prost(message, repeated, tag = 3)]
    pub(crate) diagnostics: Vec<Diagnostic>,
}

#[derive(Message)]
pub(crate) struct Import {
    #[prost(string, tag = 1)]
    pub(crate) type_name: String,
    #[prost(string, tag = 2)]
    pub(crate) id: String,
}

#[derive(Message)]
pub(crate) struct Imported {
    #[prost(message, repeated, tag = 1)]
    pub(crate) resources: Vec<ImportedResource>,
    #[prost(message, repeated, tag = 2)]
    pub(crate) diagnostics: Vec<Diagnostic>,
}

#[derive(Message)]
pub(crate) struct ImportedResource {
    #[prost(message, required, tag = 2)]
    pub(crate) state: Dynamic,
    #[prost(bytes, tag = 3)]
    pub(crate) private: Vec<u8>,
}
