//! `all`, `exists`, `map`, `filter` and their kin.

use std::cmp::Ordering;

use super::{
    Fault, Run, Val,
    operators::compare,
    run::{Local, Locals, Outcome, decide},
    tree::{Fold, Loop},
};

impl<'a> Run<'_, 'a> {
    pub(super) fn each(&self, each: &'a Loop, locals: Locals<'_, 'a>) -> Outcome<'a> {
        let range = self.eval(&each.range, locals)?;
        if !range.is_list() && !range.is_map() {
            return Err(Fault::NoSuchOverload(format!(
                "a loop needs a list or a map, not {}",
                range.type_name()
            )));
        }
        // The loop's first variable and its body's value, unless the filter passes the entry over.
        let turn = |(key, value): (Val<'a>, Val<'a>)| {
            let first =
                Local(if each.pairs || range.is_map() { key } else { value.clone() }, locals);
            let second = Local(value, Some(&first));
            let inner = Some(if each.pairs { &second } else { &first });
            if each.filter.as_ref().map_or(Ok(true), |filter| self.test(filter, inner))? {
                Ok(Some((first.0.clone(), self.eval(&each.body, inner)?)))
            } else {
                Ok::<_, Fault>(None)
            }
        };
        let turns = range.entries().filter_map(|entry| turn(entry).transpose());
        match each.fold {
            Fold::All | Fold::Exists => {
                decide(turns.map(|turn| turn?.1.as_bool()), each.fold == Fold::Exists)
            }
            fold => self.gather(fold, turns.collect::<Result<_, _>>()?),
        }
    }

    fn gather(&self, fold: Fold, mut turns: Vec<(Val<'a>, Val<'a>)>) -> Outcome<'a> {
        Ok(match fold {
            Fold::ExistsOne => {
                let hits = turns.iter().map(|(_, value)| value.as_bool().map(usize::from));
                Val::Bool(hits.sum::<Result<usize, _>>()? == 1)
            }
            Fold::Map => Val::MadeMap(turns.into()),
            Fold::MapEntries => {
                self.charge(turns.iter().map(|(_, map)| map.count()).sum())?;
                Val::MadeMap(
                    turns.iter().flat_map(|(_, map)| map.entries()).collect::<Vec<_>>().into(),
                )
            }
            Fold::SortBy => {
                let bytes: usize =
                    turns.iter().filter_map(|(_, key)| key.as_str()).map(str::len).sum();
                self.charge((turns.len() + bytes / 16) * 8)?;
                let alike = |key: &Val<'a>| {
                    key.type_name() == turns[0].1.type_name() && compare(key, key).is_some()
                };
                if !turns.iter().all(|(_, key)| alike(key)) {
                    return Err(Fault::NoSuchOverload(
                        "sortBy needs keys of one ordered type".into(),
                    ));
                }
                turns.sort_by(|(_, a), (_, b)| compare(a, b).unwrap_or(Ordering::Equal));
                Val::list(turns.into_iter().map(|(item, _)| item))
            }
            Fold::List | Fold::All | Fold::Exists => {
                Val::list(turns.into_iter().map(|(_, value)| value))
            }
        })
    }
}
