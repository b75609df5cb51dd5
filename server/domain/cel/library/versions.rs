//! Semantic versions.

use semver::{BuildMetadata, Version};

use super::Args;
use crate::domain::cel::{Fault, Val, foreign::Foreign, run::Outcome};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "camelCase")]
pub enum Function {
    Semver,
    IsSemver,
    Major,
    Minor,
    Patch,
}

pub fn call<'a>(function: Function, args: &Args<'_, 'a>) -> Outcome<'a> {
    let version = || match args.foreign(0)? {
        Foreign::Semver(version) => Ok(version),
        _ => Err(args.unfit()),
    };
    Ok(match function {
        Function::IsSemver => Val::Bool(read(args)?.is_some()),
        Function::Semver => {
            let unreadable = Fault::because("a version is written like 1.2.3 or 1.2.3-rc.1");
            Foreign::Semver(read(args)?.ok_or(unreadable)?).into()
        }
        Function::Major => Val::Int(version()?.major.cast_signed()),
        Function::Minor => Val::Int(version()?.minor.cast_signed()),
        Function::Patch => Val::Int(version()?.patch.cast_signed()),
    })
}

/// A second argument of true lets `v1.02` stand for `1.2.0`.
fn read(args: &Args<'_, '_>) -> Result<Option<Version>, Fault> {
    let text = args.text(0)?;
    let is_lenient = args.values.get(1).map_or(Ok(false), Val::as_bool)?;
    let text = if is_lenient { normalised(text) } else { Some(text.into()) };
    let version = text.and_then(|text| Version::parse(&text).ok()).filter(has_small_numbers);
    Ok(version.map(|version| Version { build: BuildMetadata::EMPTY, ..version }))
}

fn has_small_numbers(version: &Version) -> bool {
    let is_number = |part: &&str| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit());
    version.pre.split('.').filter(is_number).all(|number| number.parse::<u64>().is_ok())
}

fn normalised(text: &str) -> Option<String> {
    let without_zeros = |part: &str| {
        let rest = part.trim_start_matches('0');
        match part.len() {
            0 | 1 => part.to_owned(),
            _ if rest.starts_with(|c: char| c.is_ascii_digit()) => rest.to_owned(),
            _ => format!("0{rest}"),
        }
    };
    let text = text.strip_prefix('v').unwrap_or(text);
    let mut parts: Vec<_> = text.splitn(3, '.').map(without_zeros).collect();
    if parts.len() < 3 && parts.last()?.contains(['+', '-']) {
        return None;
    }
    parts.resize(3, "0".into());
    Some(parts.join("."))
}
