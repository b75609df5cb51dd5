//! Guardrails, migrations and assets are embedded, so a new file among them must start a rebuild.

fn main() {
    println!("cargo::rerun-if-changed=guardrails");
    println!("cargo::rerun-if-changed=migrations");
    println!("cargo::rerun-if-changed=static");
}
