//! Installs programs as the tests do, and prints the directory that they are in: `programs
//! nodejs=24 shellcheck`.

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let specs: Vec<String> = std::env::args().skip(1).collect();
    let prefix =
        leasehold::sandbox::install(&Vec::from_iter(specs.iter().map(String::as_str))).await?;
    println!("{}", prefix.path().join("bin").display());
    Ok(())
}
