//! `mcp-lookout proxy`: forwarding, faults, limits, configuration and the admin port.

mod admin;
mod client_faults;
mod config;
mod disconnects;
mod faults;
mod frames;
mod framing;
mod hosts;
mod keep_alive;
mod limits;
mod links;
mod pooling;
#[cfg(target_os = "linux")]
mod recovery;
mod reload;
mod reporting;
mod resending;
mod rig;
mod routing;
mod sdk;
mod shutdown;
mod stalls;
mod tls;
mod transparency;
mod upgrades;
mod upstream_faults;
