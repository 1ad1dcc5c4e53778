//! The plugin process: handshake, TLS and gRPC. Protobuf types go no further than this module.

mod convert;
mod crypto;
mod listener;
mod logging;
mod serve;
mod service;
mod tls;

pub use serve::{Mode, serve};

mod proto {
    tonic::include_proto!("tfplugin6");
}
