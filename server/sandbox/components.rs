//! Writes the command lines of etcd, the API server and the controller manager.
//!
//! Files are named relative to the control plane's directory, since some flags split their value at
//! commas.

use std::{path::PathBuf, process::Command};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Durability, Prefix, free_port};

pub const CONTROLLERS_KUBECONFIG: &str = "pki/controller-manager.kubeconfig";

/// What a directory is bound to once a control plane has run in it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Record {
    pub minor: u32,
    pub api_server_port: u16,
    pub etcd_port: u16,
    pub etcd_peer_port: u16,
}

impl Record {
    pub fn new(minor: u32) -> Result<Record> {
        Ok(Record {
            minor,
            api_server_port: free_port()?,
            etcd_port: free_port()?,
            etcd_peer_port: free_port()?,
        })
    }
}

#[derive(Debug)]
pub struct Components {
    pub programs: Prefix,
    pub dir: PathBuf,
    pub record: Record,
    /// Further flags for the API server.
    pub flags: Vec<String>,
}

impl Components {
    pub fn api_server_url(&self) -> String {
        loopback(self.record.api_server_port)
    }

    /// etcd asks for a certificate from an authority of its own, or any local user could write
    /// around RBAC.
    pub fn etcd(&self, durability: Durability) -> Command {
        let (clients, peers) =
            (loopback(self.record.etcd_port), loopback(self.record.etcd_peer_port));
        let mut command = self.command("etcd");
        command
            .args([
                "--name=sandbox",
                "--data-dir=etcd",
                "--logger=zap",
                "--enable-grpc-gateway=false",
            ])
            .args([
                format!("--listen-client-urls={clients}"),
                format!("--advertise-client-urls={clients}"),
                format!("--listen-peer-urls={peers}"),
                format!("--initial-advertise-peer-urls={peers}"),
                format!("--initial-cluster=sandbox={peers}"),
            ]);
        for side in ["--", "--peer-"] {
            command.args([
                format!("{side}cert-file=pki/etcd.crt"),
                format!("{side}key-file=pki/etcd.key"),
                format!("{side}trusted-ca-file=pki/etcd-ca.crt"),
                format!("{side}client-cert-auth"),
            ]);
        }
        if durability == Durability::Throwaway {
            command.arg("--unsafe-no-fsync");
        }
        if cfg!(target_arch = "aarch64") {
            // etcd 3.4 does not start on Arm without it.
            command.env("ETCD_UNSUPPORTED_ARCH", "arm64");
        }
        command
    }

    pub fn api_server(&self) -> Command {
        let mut command = self.command("kube-apiserver");
        command.arg(format!("--secure-port={}", self.record.api_server_port));
        command.arg(format!("--etcd-servers={}", loopback(self.record.etcd_port)));
        command.args([
            "--etcd-cafile=pki/etcd-ca.crt",
            "--etcd-certfile=pki/etcd.crt",
            "--etcd-keyfile=pki/etcd.key",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            // The reconciler refuses to publish a loopback address.
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=127.9.0.0/16",
            "--tls-cert-file=pki/api-server.crt",
            "--tls-private-key-file=pki/api-server.key",
            "--client-ca-file=pki/ca.crt",
            "--authorization-mode=RBAC",
            "--allow-privileged=true",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-account-key-file=pki/service-accounts.pub",
            "--service-account-signing-key-file=pki/service-accounts.key",
        ]);
        if self.record.minor < 20 {
            command.arg("--insecure-port=0");
        }
        command.args(&self.flags);
        command
    }

    pub fn controller_manager(&self) -> Command {
        let mut command = self.command("kube-controller-manager");
        command.arg(format!("--kubeconfig={CONTROLLERS_KUBECONFIG}")).args([
            "--secure-port=0",
            "--leader-elect=false",
            "--use-service-account-credentials=true",
            "--service-account-private-key-file=pki/service-accounts.key",
            "--root-ca-file=pki/ca.crt",
            "--kube-api-qps=500",
            "--kube-api-burst=1000",
            // It creates this directory, by default under /usr.
            "--flex-volume-plugin-dir=volume-plugins",
        ]);
        // Until 1.22 it also serves plain HTTP on every interface.
        if self.record.minor < 22 {
            command.arg("--port=0");
        }
        command
    }

    fn command(&self, name: &str) -> Command {
        let mut command = self.programs.command(name);
        command.current_dir(&self.dir);
        command
    }
}

fn loopback(port: u16) -> String {
    format!("https://127.0.0.1:{port}")
}
